"""What a run leaves for people to look at: annotated video, and the report."""

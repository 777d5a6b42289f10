"""The gallery: tracklets, the people they are linked into, and search."""

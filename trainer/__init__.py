"""Training and evaluation of streamreid's appearance model."""

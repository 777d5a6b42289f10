"""Measuring a model on the public sets, and a run against its truth."""

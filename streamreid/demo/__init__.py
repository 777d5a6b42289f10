"""A generated scene with known truth, for the demo and for tests. It is no measure of accuracy."""

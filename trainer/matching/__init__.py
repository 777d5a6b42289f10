"""Published ways to compare descriptors: metric learning, LOMO, re-ranking and fusion."""

"""Describing a person: the network, its model file, crop choice and pooling."""

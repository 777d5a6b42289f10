"""Spreading live cameras over processes: on this machine, or on a Ray cluster."""

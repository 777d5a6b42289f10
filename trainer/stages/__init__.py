"""The three stages of SSDAL, and the calibration that finishes a model."""

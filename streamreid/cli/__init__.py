"""The command line: a thin face over the Python API. Heavy imports wait for their command."""

"""Records, errors, times and array arithmetic that every package shares."""

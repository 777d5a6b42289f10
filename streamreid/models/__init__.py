"""Which appearance model a gallery uses, and changing it."""

"""Asking the gallery, and giving it commands. The command line and the server both use this."""

"""The HTTP API and the web console: thin faces over `streamreid.api`."""

"""Ranking the gallery's people against a query."""

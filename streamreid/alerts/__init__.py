"""Watches, the alerts that they and faulty cameras raise, and their delivery."""

"""The stored records, their retention and their erasure."""

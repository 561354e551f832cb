"""A module for each shape of record."""

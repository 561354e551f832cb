"""Readers of the change feed that pass it on: to a program's observers, and to a collector."""

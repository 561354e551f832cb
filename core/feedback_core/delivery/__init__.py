"""Readers of the change feed that pass it on: to a program's observers, a collector and webhooks."""

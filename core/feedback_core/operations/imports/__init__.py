"""Importing a file of conversations, and finding out what that would do."""

from feedback_core.operations.imports.importer import Importer
from feedback_core.operations.imports.preview import Previewer

__all__ = ["Importer", "Previewer"]

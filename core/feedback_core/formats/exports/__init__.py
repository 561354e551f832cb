"""Writing the files that `export` gives."""

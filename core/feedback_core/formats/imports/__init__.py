"""Reading the files that `import` takes."""

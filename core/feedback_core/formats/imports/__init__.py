"""Reading the files that `import` takes: `files` gives their entries, and `registry` lists the shapes."""

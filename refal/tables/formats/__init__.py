"""Between a file's bytes and its cells: a module for each format."""

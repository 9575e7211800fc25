"""From the bytes of a file to a table and back, with a module for each format."""

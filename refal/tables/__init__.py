"""A table of typed columns, and the encoder that turns it into features. Nothing here opens a file."""

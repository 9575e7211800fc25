"""Checks of refal against the papers and against other programs. Run `python -m validation --help`."""

"""Arrays, comparisons of rows and linear systems, for everything above the papers' modules."""

"""Arrays, tiles, ranking and linear systems, for everything above the papers' modules."""

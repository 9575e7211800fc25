"""`fisher`, the default strategy. It is refal's own, and in neither source."""

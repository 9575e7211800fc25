"""What every layer above the papers' needs: checks of input, messages and atomic writes."""

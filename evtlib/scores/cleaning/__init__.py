"""Which rows of a score set are used, and what the scores mean."""

"""Maps from a score to a log10 likelihood ratio."""

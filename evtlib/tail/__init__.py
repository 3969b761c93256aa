"""Models of the non-mated tail, and the FMR claim. Higher scores are more similar."""

"""Error rates at thresholds, by stratum, and the test size that they need."""

"""Likelihood ratios: calibration and validation. Higher scores are more similar."""

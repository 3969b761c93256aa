"""Results, errors, units, text and files: what every other package builds on."""

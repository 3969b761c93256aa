"""The likelihood ratio of one forensic case."""

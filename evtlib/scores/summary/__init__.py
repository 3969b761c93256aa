"""The fixed-size summary of a score set."""

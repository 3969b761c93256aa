"""Archived reports: writing, indexing, verifying and rerunning them."""

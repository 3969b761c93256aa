"""Embeddings with labels, scored in blocks as they are needed."""

from evtlib.scores.embeddings.source import build_embedding_source, open_embeddings

__all__ = ["build_embedding_source", "open_embeddings"]

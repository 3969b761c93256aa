"""The FMR estimate and its upper bound."""

"""Several matchers on the same comparisons."""

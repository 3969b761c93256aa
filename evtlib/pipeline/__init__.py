"""Running the notebooks: stages, workspaces, kernels and the cache."""

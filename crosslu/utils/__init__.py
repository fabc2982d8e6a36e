"""Files, the cache, optional packages, progress bars and Dask."""

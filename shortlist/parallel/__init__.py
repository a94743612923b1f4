"""Working through blocks of users side by side: on threads, or on a Dask cluster."""

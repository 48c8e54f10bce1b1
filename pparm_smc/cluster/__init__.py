"""Counting on a party's own Dask cluster. Only a source with the `dask` key imports this."""

"""Counting on a party's own Dask cluster. Only a source with the `dask` key imports this.

The workers read pieces of a Parquet data set into shards of whole records, and count candidates
there. Only the totals come back to the party, which then runs any horizontal protocol unchanged.
"""

"""Transactions in memory, and where they come from.

`Baskets` holds records as compressed rows of item numbers. A `Source` says where a party's data
is, `reading/` turns that into baskets, and `writing/` turns baskets back into a file.
"""

"""Counting candidates in one party's own rows.

`SupportCounter` estimates what each method would cost for a batch, and takes the cheapest: listing
the pairs of each row, ANDing the items' bitmaps, or ANDing bitmaps that are projected onto the rows
of a candidate's rarest item.
"""

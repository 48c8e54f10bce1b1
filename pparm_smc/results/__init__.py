"""The result of a job, and its forms: rows, frames, a table, JSON and CSV.

A result keeps itemsets and rules as arrays of indexes. Its `Listing` applies labels and filters
once, and every form spells that out a block at a time, so millions of rules need little memory.
"""

"""Randomisation by MASK, after Rizvi and Haritsa.

The data is a matrix of rows and items. `distort.py` keeps each bit with a known probability and
otherwise flips it, which is randomised response, so no single bit can be believed. Because the
probability is known, `reconstruct.py` can still estimate every itemset's support without bias, and
runs Apriori on the estimates. `accuracy.py` gives the support error and the identity errors.
"""

"""Frequent itemsets and association rules, with no cryptography.

The search is Agrawal and Srikant's Apriori (1994). It asks a callback which candidates are
frequent, and later which rules hold. A protocol answers by secure computation and the cleartext
miner by counting, so both run the same loop.
"""

"""Secure scalar products, which count itemsets whose columns lie at different parties.

Each owner ANDs its own columns of an itemset. A public `Plan` orders the products between owners
so that itemsets share them. They are taken on Shamir shares, by oblivious transfer or under
Paillier encryption, and each way leaves additive shares of the counts.
"""

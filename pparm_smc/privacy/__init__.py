"""Differential privacy with no trusted party. Nothing here uses the network.

A private job opens only noisy sums. `queries` defines the sums, and works out how far one record
can move each. `accounting` charges that to the job's budget, and `noise` draws what each party
adds. `search` decides which sums to ask for next, from the earlier answers alone, so it needs no
privacy of its own. `names` and `dummy_ids` cover what comes before: which items exist, and who is
whose customer.
"""

"""Sanitisation: one owner changes a data set before releasing it. No cryptography is used.

`hiding/` edits a few cells so that chosen itemsets and rules can no longer be mined. It protects
patterns. `randomize/` flips bits at random and mines estimates from the noise. It protects what
each record holds. The modules here serve both: they read the data and the thresholds, and compare
a release with its original.
"""

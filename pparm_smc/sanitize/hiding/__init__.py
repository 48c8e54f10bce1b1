"""Hiding of sensitive itemsets and rules."""

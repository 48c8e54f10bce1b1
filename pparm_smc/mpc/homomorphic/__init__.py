"""Additively homomorphic encryption between parties: keys, ciphertexts and sums."""

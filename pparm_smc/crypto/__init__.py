"""Local cryptography, with no input or output.

Ciphers, hashes and groups come from libraries. This folder puts them into the shapes that the
protocols need: pseudorandom streams, rings and fields on whole arrays, Shamir sharing, the IKNP
extension of oblivious transfer, and Paillier and ElGamal encryption.
"""

"""What a job is: its options, its exact thresholds, and the registry of protocols.

Everything here is public, and nothing imports numpy, so a command can check a job at once.
"""

"""What a served party remembers: its data, and in `audit` every job that it was asked to run."""

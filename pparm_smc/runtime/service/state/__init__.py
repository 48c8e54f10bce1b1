"""What a served party remembers: its data, its earlier jobs and its audit log."""

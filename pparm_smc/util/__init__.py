"""Plumbing that every other folder may use: options, arrays, files, text, plots and cores."""

"""The hiding algorithms. Each edits a `Sheet`; `table.py` lists them."""

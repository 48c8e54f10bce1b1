"""The hiding algorithms. Each edits a `WorkingDatabase`; `table.py` lists them."""

"""Writing baskets, either afresh or as the fewest edits to the file that they were read from."""

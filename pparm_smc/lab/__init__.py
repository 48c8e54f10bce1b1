"""Cost comparisons, lessons and attack demonstrations. All of them run the real protocols."""

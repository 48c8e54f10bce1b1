"""The default algorithm: a search guided by margins, then the solver where that is quick."""

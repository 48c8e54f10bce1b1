"""Association rule hiding: edit the data until no sensitive itemset or rule can be mined.

A sensitive transaction is a row that holds the whole of a sensitive pattern. Most algorithms delete
a victim item from some of those rows, until the pattern's support or confidence is below its
threshold. They differ in their side effects: non-sensitive patterns that are lost (the misses
cost), and ghost patterns that appear.

Start at `api.py`. It reads the patterns (`patterns.py`), mines the original (`mined.py`), and gives
an algorithm from `registry.py` a `HidingTask`, whose `WorkingDatabase` the algorithm edits. It then
mines the result afresh, so no algorithm is trusted to have succeeded, and `metrics.py` measures the
side effects. `guided/` is the default algorithm, and `algorithms/` holds those from the literature.
"""

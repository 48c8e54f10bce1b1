"""Benchmarks of pparm-smc beside other tools, run by scripts/bench.

Each module in this folder is a suite, found by its name. Its docstring gives the method, and its
`run(bench: Bench) -> list[Table]` does the work. `harness/` measures and reports. `peers/` holds
the programs that drive other tools, and baselines written from papers. They import nothing from
pparm_smc.
"""

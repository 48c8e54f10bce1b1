"""What protocols cost: `compare` runs them over a sweep of settings, and checks every answer."""

from pparm_smc.lab.costs.comparison import Comparison
from pparm_smc.lab.costs.runs import compare

__all__ = ["Comparison", "compare"]

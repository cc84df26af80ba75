"""Wavelet packets, and the search for the best basis: chapter 5. Read `transform` first, and then `selection`."""

from .selection import COSTS, Search, best_basis, discriminant, energy_shares, entropy, log_variance
from .transform import analyse, atom, children, count_bases, span, synthesise, table, wavelet_basis

__all__ = [
    "COSTS",
    "Search",
    "analyse",
    "atom",
    "best_basis",
    "children",
    "count_bases",
    "discriminant",
    "energy_shares",
    "entropy",
    "log_variance",
    "span",
    "synthesise",
    "table",
    "wavelet_basis",
]

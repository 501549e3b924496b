"""Variation in referring expressions, in DuckDB. Start with `refvar.connect()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from refvar.api import Database, connect
from refvar.errors import InputError, RefvarError
from refvar.fetching import fetch

if TYPE_CHECKING:
    from refvar.maths.divergence import entropy_bits, jsd, kl, normalised_entropy

__all__ = [
    "Database",
    "InputError",
    "RefvarError",
    "connect",
    "entropy_bits",
    "fetch",
    "jsd",
    "kl",
    "normalised_entropy",
]


def __getattr__(name: str) -> Any:
    # The maths needs SciPy, which a plain query should not wait for.
    if name in __all__:
        return getattr(import_module("refvar.maths.divergence"), name)
    raise AttributeError(f"module 'refvar' has no attribute {name!r}")

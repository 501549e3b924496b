"""Variation in referring expressions, in DuckDB. Start with `refvar.connect()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from refvar.errors import InputError, RefvarError, WorseError

if TYPE_CHECKING:
    from refvar.database import Database, connect
    from refvar.maths.divergence import entropy_bits, jsd, kl, normalised_entropy
    from refvar.predictor import Predictor
    from refvar.readers.fetching import fetch

__all__ = [
    "Database",
    "InputError",
    "Predictor",
    "RefvarError",
    "WorseError",
    "connect",
    "entropy_bits",
    "fetch",
    "jsd",
    "kl",
    "normalised_entropy",
]
# Each is imported at first use: a plain query should not wait for SciPy, nor Ctrl-C find a command unprepared.
_HOMES = {
    **dict.fromkeys(("Database", "connect"), "refvar.database"),
    "Predictor": "refvar.predictor",
    "fetch": "refvar.readers.fetching",
    **dict.fromkeys(("entropy_bits", "jsd", "kl", "normalised_entropy"), "refvar.maths.divergence"),
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'refvar' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

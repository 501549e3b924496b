"""Forgiving arguments for the Python API."""

import os
from typing import Any


def listed(given: Any) -> list[Any]:
    """One name or path, or several, as a list."""
    return [given] if isinstance(given, str | os.PathLike) else list(given)

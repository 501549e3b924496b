"""Forgiving arguments for the Python API."""

import os
from collections.abc import Sequence
from typing import Any


def listed(given: Any) -> list[Any]:
    """One name or path, or several, as a list."""
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def comma_separated(given: str | Sequence[str] | None) -> str | None:
    return None if given is None else ", ".join(listed(given))

"""Forgiving arguments for the Python API, and arguments as a shell takes them."""

import os
import shlex
from collections.abc import Iterable, Sequence
from typing import Any


def listed(given: Any) -> list[Any]:
    """One name or path, or several, as a list."""
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def comma_separated(given: str | Sequence[str] | None) -> str | None:
    return None if given is None else ", ".join(listed(given))


def names_in(given: str | Sequence[str]) -> list[str]:
    """Names in a list, or in one text with commas."""
    return [name.strip() for text in listed(given) for name in text.split(",") if name.strip()]


def shell_command(words: Iterable[str]) -> str:
    # SQL is full of single quotes, which are unreadable when escaped.
    return " ".join(
        f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word) for word in words
    )

"""The errors that a user can act on."""

from collections.abc import Iterable
from typing import Any

MAX_PROBLEMS_SHOWN = 10


class RefvarError(Exception):
    """Base of every error that refvar raises on purpose. The message names the cause and the fix."""


class InputError(RefvarError):
    """One or more problems in the user's files, reported together."""

    def __init__(self, problems: str | Iterable[str]) -> None:
        self.problems = [problems] if isinstance(problems, str) else list(problems)
        shown = self.problems[:MAX_PROBLEMS_SHOWN]
        if len(self.problems) > len(shown):
            shown.append(f"... and {len(self.problems) - len(shown)} more")
        super().__init__("\n".join(shown))


class WorseError(RefvarError):
    """`evaluate(no_worse_than=...)` found a system that got worse. `result` is the table that it would have given."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def check_choice(what: str, value: object, accepted: Iterable[str]) -> None:
    choices = list(accepted)
    if value not in choices:
        raise RefvarError(f"Unknown {what} {value!r}. Accepted: {', '.join(choices)}.")


def check_at_least(what: str, value: int, minimum: int) -> None:
    if value < minimum:
        raise RefvarError(f"{what} must be at least {minimum}, not {value}.")

"""How a template turns values into text. A NULL is nothing, as it is in a table's cell."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import wraps
from typing import Any

import jinja2
from jinja2 import nodes

from refvar.errors import RefvarError
from refvar.files.formats import shown

# Jinja's own filters that would turn None into "None".
TEXT_FILTERS = (
    *("capitalize", "center", "e", "escape", "forceescape", "format", "lower", "replace", "safe"),
    *("string", "striptags", "title", "trim", "upper", "urlencode"),
)
FRACTION = re.compile(r"\s*[+-]?\d*\.\d+(e[+-]?\d+)?\s*", re.IGNORECASE)


def checked_digits(digits: Any) -> int:
    """It may be text, since every --param is."""
    if not str(digits).isdecimal():
        raise RefvarError(f"digits must be a whole number from 0 up, not {digits!r}.")
    return int(digits)


def number(value: Any, digits: Any = 4) -> str:
    """Parameters and further columns are text, so text that spells a fraction is rounded too."""
    is_fraction = isinstance(value, str) and FRACTION.fullmatch(value)
    return shown(Decimal(value) if is_fraction else value, checked_digits(digits))


def _blank(value: Any) -> Any:
    return "" if value is None else value


def _with_blanks(text_filter: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(text_filter)
    def filtered(*arguments: Any, **options: Any) -> Any:
        return text_filter(*map(_blank, arguments), **options)

    return filtered


def _join(environment: jinja2.Environment) -> Callable[..., Any]:
    join = environment.filters["join"]

    @jinja2.pass_eval_context
    def joined(context: nodes.EvalContext, values: Any, d: str = "", attribute: Any = None) -> Any:
        pick = jinja2.filters.make_attrgetter(environment, attribute, postprocess=_blank)
        return join(context, map(pick, values), d)

    return joined


def print_values_plainly(environment: jinja2.Environment) -> None:
    environment.filters |= {name: _with_blanks(environment.filters[name]) for name in TEXT_FILTERS}
    environment.filters |= {"join": _join(environment), "number": number}

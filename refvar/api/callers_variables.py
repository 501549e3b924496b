"""Lets a query name a DataFrame by its variable. DuckDB looks for one only in the function that calls it."""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

LIBRARIES = ("refvar", "duckdb")


def _callers_variables() -> dict[str, Any]:
    """Those of every calling function that is not refvar's or DuckDB's own. The nearest wins."""
    variables: dict[str, Any] = {}
    frame = inspect.currentframe()
    while frame is not None:
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in LIBRARIES:
            variables = {**frame.f_globals, **frame.f_locals, **variables}
        frame = frame.f_back
    return variables


# Its own variables have names that no DataFrame will have.
def _call(_refvar_function: Any, _refvar_arguments: Any, _refvar_options: Any) -> Any:
    return _refvar_function(*_refvar_arguments, **_refvar_options)


def among_callers_variables(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Call `function` from a scope that has the user's variables, and none of refvar's."""
    return FunctionType(_call.__code__, _callers_variables())(function, arguments, options)

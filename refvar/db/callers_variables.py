"""Lets a query name a DataFrame by its variable. DuckDB looks for one only in the function that calls it."""

import builtins
import inspect
import re
from collections.abc import Callable, Mapping
from types import FrameType, FunctionType
from typing import Any

LIBRARIES = ("refvar", "duckdb")


def _own_variables(frame: FrameType, names: set[str]) -> Mapping[str, Any]:
    """Reading a function's variables keeps their values alive until it returns, so that is done only if needed."""
    code = frame.f_code
    is_function = code.co_flags & inspect.CO_OPTIMIZED
    if is_function and names.isdisjoint((*code.co_varnames, *code.co_cellvars, *code.co_freevars)):
        return {}
    return frame.f_locals


def _callers_variables(names: set[str]) -> dict[str, Any]:
    """From every calling function that is not refvar's or DuckDB's own. The nearest wins."""
    variables: dict[str, Any] = {}
    frame = inspect.currentframe()
    while frame is not None:
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in LIBRARIES:
            for scope in (_own_variables(frame, names), frame.f_globals):
                variables = {name: scope[name] for name in names & scope.keys()} | variables
        frame = frame.f_back
    return variables


# Its own variables have names that no DataFrame will have.
def _call(_refvar_function: Any, _refvar_arguments: Any, _refvar_options: Any) -> Any:
    return _refvar_function(*_refvar_arguments, **_refvar_options)


def with_callers_variables(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Call `function` from a scope that has the user's variables that its text arguments name, and no others."""
    texts = (given for given in (*arguments, *options.values()) if isinstance(given, str))
    variables = _callers_variables(set(re.findall(r"\w+", " ".join(texts))))
    return FunctionType(_call.__code__, {"__builtins__": builtins, **variables})(function, arguments, options)

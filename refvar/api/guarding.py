"""Checks the outputs of a Python call before it starts, and keeps them from replacing its inputs."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from refvar.outputs import guarding

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

FOLDER_ARGUMENTS = ("out", "glmer", "folder")


def _flattened(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _flattened(item)
    else:
        yield value


def writes_files(verb: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a method whose `output` is a file, or whose `out`, `glmer` or `folder` is a folder."""

    @wraps(verb)
    def checked_first(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        bound = signature(verb).bind(*arguments, **options)
        bound.apply_defaults()
        given = dict(bound.arguments)
        database, output = given.pop("self")._target, given.pop("output", None)
        folders = [given.pop(name, None) for name in FOLDER_ARGUMENTS]
        # A report's file takes the place of its folder.
        with guarding(
            files=[output], folders=[] if output else folders, inputs=_flattened(given), databases=[database]
        ):
            return verb(*arguments, **options)

    return checked_first

import inspect

from public_surface import functions
from refvar.cli.building import described_arguments


def test_docstrings_have_a_line_for_each_argument():
    for name, function in functions():
        if inspect.isroutine(function):
            parameters = inspect.signature(function).parameters.values()
            arguments = {one.name for one in parameters if one.kind is not one.VAR_KEYWORD} - {"self"}
            assert arguments == {
                name for name, (kind, _) in described_arguments(function).items() if not kind
            }, name

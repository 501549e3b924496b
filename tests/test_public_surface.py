import inspect
import re

from public_surface import functions


def test_docstrings_explain_every_argument():
    for name, function in functions():
        if inspect.isroutine(function):
            arguments = set(inspect.signature(function).parameters) - {"self"}
            assert arguments <= set(re.findall(r"`(\w+)`", function.__doc__)), name

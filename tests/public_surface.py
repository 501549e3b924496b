"""The commands and the public functions, as the manual's reference lists them."""

import runpy

from helpers import ROOT

_reference = runpy.run_path(ROOT / "docs" / "update.py")
all_commands, functions = _reference["all_commands"], _reference["functions"]

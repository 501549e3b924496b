import subprocess

import numpy as np
import pytest

from helpers import rscript_with


@pytest.fixture(scope="module")
def in_r():
    """Runs some R, by default the exported script, and gives the value of each further expression."""

    def run(folder, *expressions, first='source("explain.R")', package="lme4"):
        printing = "".join(f'cat("\\nfound", format({one}, digits = 10), "\\n")\n' for one in expressions)
        (folder / "check.R").write_text(f"library({package})\n{first}\n{printing}", encoding="utf-8")
        done = subprocess.run([rscript_with(package), "check.R"], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        found = (line.split()[1:] for line in done.stdout.splitlines() if line.startswith("found"))
        return [np.array(words, dtype=float) for words in found]

    return run

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from refvar.columns import MEASURE_NAMES
from refvar.db.loading import Source, loading

ROOT = Path(__file__).resolve().parent.parent
FORMS = ("description", "name", "pronoun")


def rows(database, sql, parameters=None):
    return database._session.run(sql, parameters, lambda store, text, given: store.rows(text, given))


def column(database, sql, parameters=None):
    return [row[0] for row in rows(database, sql, parameters)]


def value(database, sql, parameters=None):
    return next(iter(column(database, sql, parameters)), None)


def add_corpus(database, name, mentions, **options):
    with loading(database._session.keep_open(create=True), Source(name), **options) as load:
        load.add("mention_records", mentions)


@cache
def rscript_with(package):
    """An Rscript on the PATH that has the package. A machine may have several, each with its own."""
    for folder in os.get_exec_path():
        program = shutil.which("Rscript", path=folder)
        if (
            program
            and not subprocess.run([program, "-e", f"library({package})"], capture_output=True).returncode
        ):
            return program
    pytest.skip(f"needs Rscript on the PATH, with the package {package}")


def compiled_latex(folder, body):
    """The log of pdflatex on an article with this body. It raises if the article does not compile."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex, with booktabs")
    preamble = r"\documentclass{article}\usepackage{booktabs,tabularx,graphicx}\begin{document}"
    (folder / "article.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}\n", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "article.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return done.stdout


def simulated_mentions(size=600, seed=0):
    """Pronouns are 1 log-odds likelier as subjects and 0.5 less so for each unit of `distance`."""
    random = np.random.default_rng(seed)
    speaker, distance = random.integers(12, size=size), random.integers(6, size=size)
    is_subject = random.random(size) < 0.5
    log_odds = 0.3 + is_subject - 0.5 * distance + random.normal(0, 0.8, 12)[speaker]
    is_pronoun = random.logistic(size=size) < log_odds
    return pd.DataFrame(
        {
            "form": np.where(is_pronoun, "pronoun", random.choice(["name", "description"], size)),
            "grammatical_role": np.where(is_subject, "subject", "object"),
            "animacy": random.choice(["human", "other"], size),
            "distance": distance,
            "speaker": [f"person{number}" for number in speaker],
            "document": random.integers(30, size=size),
        }
    )


def without_measures(columns, found):
    """Rows less the measures of discourse, which only a load derives, as columns and in `extra`."""

    def own(cell):
        if not isinstance(cell, dict):
            return cell
        return {name: text for name, text in cell.items() if name not in MEASURE_NAMES} or None

    places = [place for place, name in enumerate(columns) if name not in MEASURE_NAMES]
    return [columns[place] for place in places], [tuple(own(row[place]) for place in places) for row in found]

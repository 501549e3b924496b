"""Renders a user's own template."""

import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from refvar.db.connection import Store
from refvar.db.sources import kind_of
from refvar.errors import InputError, RefvarError
from refvar.files.text import reading
from refvar.report.page import Page

LANGUAGES = {".html": "html", ".htm": "html", ".md": "md", ".markdown": "md", ".tex": "tex"}


def _language(*paths: Path) -> str:
    named = {
        LANGUAGES[suffix.lower()]
        for path in paths
        for suffix in path.suffixes[-2:]
        if suffix.lower() in LANGUAGES
    }
    if len(named) != 1:
        raise RefvarError(
            "The template's name, and any --output, must say one of .html, .md or .tex, as in paper.tex.j2."
        )
    return named.pop()


def _place(error: Exception, template: Path) -> str:
    """Jinja puts the template's own lines in the traceback."""
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.endswith(".py")
    ]
    own = [
        frame for frame in frames if Path(frame.filename).resolve().is_relative_to(template.parent.resolve())
    ]
    return f"{own[-1].filename}:{own[-1].lineno}" if own else str(template)


def write_scripted_report(
    store: Store,
    template: Path,
    sources: list[str],
    parameters: Mapping[str, Any],
    out: Path,
    output: Path | None,
    size_curve: Callable[[str], pd.DataFrame],
    encoding: str | None,
) -> Path:
    if not template.is_file():
        raise InputError(f"{template}: no such template.")
    language = _language(template, *([output] if output else []))
    path = output or out / f"report.{language}"
    page = Page(store, size_curve, language, template.parent, encoding)
    if path.resolve() == template.resolve():
        raise RefvarError(f"The report would overwrite its template, {template}. Choose another --out.")
    if taken := parameters.keys() & {*page.environment.globals, "sources", "params"}:
        raise RefvarError(f"Templates already use the name {min(taken)}. Give the parameter another.")
    for source in sources:
        kind_of(store, source)
    try:
        with reading(template, encoding):
            text = page.render(template.name, sources=sources, params=dict(parameters), **parameters)
    except (RefvarError, jinja2.TemplateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        hint = ". A parameter is given with --param NAME=VALUE." if "is undefined" in str(error) else ""
        raise InputError(f"{_place(error, template)}: {error}{hint}") from error
    return page.save(text, path, f"template {template.name}")

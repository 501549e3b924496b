"""Writes the page that participants fill in: one self-contained file a list."""

import re
from pathlib import Path

import jinja2

from refvar.study.folder import TEMPLATES
from refvar.study.model import Study


def write_pages(study: Study, folder: Path) -> list[Path]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined
    )
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, texts in study.lists.items():
        paths.append(folder / f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)}.html")
        page = environment.get_template("page.html").render(study=study, list=name, texts=texts)
        paths[-1].write_text(page, encoding="utf-8")
    return paths

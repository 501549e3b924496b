"""The page, figures and tables of one stored regression."""

import logging
from pathlib import Path

from refvar.report.page import Page
from refvar.store.connection import Store

log = logging.getLogger("refvar")


def write_explanation(store: Store, source: str, run: str, folder: Path, name: str) -> None:
    path = Page(store).write("explain.html", folder / f"{name}.html", source=source, run=run, name=name)
    log.info("Wrote %s", path)

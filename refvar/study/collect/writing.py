"""Writes a file for participants without destroying one that is not this study's."""

import json
import logging
from itertools import count
from pathlib import Path

from refvar.outputs import check_output, write_text
from refvar.study.model import Study

log = logging.getLogger("refvar")


def _is_own(study: Study, path: Path) -> bool:
    """Two studies can have one design, so the design decides only for the file that has no study's name."""
    name = json.dumps(study.name)
    names = (f'"study": {name}', f"data-study={name}", f'"SurveyName": {name}')
    marks = (study.design_id, *study.earlier_designs) if path.suffix == ".txt" else names
    content = path.read_text(encoding="utf-8", errors="replace")
    return any(mark in content for mark in marks)


def write_for(study: Study, path: Path, content: str) -> None:
    check_output(path)
    if path.is_file() and not _is_own(study, path):
        names = (path.with_name(f"{path.name}.earlier{number}") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        log.warning(
            "%s was not %s's, and is kept as %s. Give each study a folder of its own.",
            path,
            study.name,
            kept.name,
        )
    write_text(path, content)

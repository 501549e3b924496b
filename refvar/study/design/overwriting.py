"""What a new design may overwrite or delete in a folder, and what it must keep."""

import logging
from dataclasses import replace
from pathlib import Path

from refvar.errors import RefvarError
from refvar.folders import write_set
from refvar.store.connection import Store
from refvar.study.design.preview import PREVIEW, marked_owner, owner_mark, write_preview
from refvar.study.folder import INFORMATIVE_COLUMNS, TOPIC_COLUMNS, TOPICS, WORDING, OwnColumns
from refvar.study.location import studies_in
from refvar.study.model import Study, stored_study
from refvar.tabular.delimited import column_name, find_layout, numbered_rows
from refvar.tabular.files import open_table
from refvar.tabular.formats import without_formula_guard

log = logging.getLogger("refvar")

# Within a study's folder, the one that holds only what participants may see.
SITE = "site"


def has_study_files(folder: Path) -> bool:
    return any((folder / file).exists() for file in (TOPICS, PREVIEW, *WORDING.values()))


def is_own_folder(store: Store, name: str, folder: Path) -> bool:
    if name not in studies_in(store, folder):
        return False
    return marked_owner(folder) in (None, owner_mark(stored_study(store, name)))


def check_is_own_folder(store: Store, name: str, folder: Path) -> None:
    """A folder that no study uses will also do."""
    if others := [study for study in studies_in(store, folder) if study != name]:
        raise RefvarError(f"{folder} is the folder of the study {others[0]}. Choose another with --out.")
    if has_study_files(folder) and not is_own_folder(store, name, folder):
        raise RefvarError(
            f"{folder} has the files of a study that is not this database's {name}, and they are never "
            "overwritten. Choose another folder, or move them away. "
            "If the project has moved, see `refvar study folder`."
        )


def refresh_preview(store: Store, name: str) -> None:
    """So that the researcher reads what participants will."""
    study = stored_study(store, name)
    if marked_owner(Path(study.folder)) == owner_mark(study):
        write_preview(store, study)


def delete_pages(study: Study) -> None:
    """The pages in its folder, which show texts that it no longer has."""
    stale = write_set(Path(study.folder, SITE), f"pages of {study.name}", {})
    stale += write_set(Path(study.folder), f"survey of {study.name}", {})
    if stale:
        log.warning(
            "Deleted %s, which had the old texts. Write them again, and replace any copies.", ", ".join(stale)
        )


def _topic_rows(path: Path, encoding: str | None) -> list[dict[str, str]]:
    frame = open_table(path, ("document",), encoding=encoding).frame()
    return [
        {column: without_formula_guard(cell) for column, cell in zip(frame.columns, row, strict=True)}
        for row in frame.itertuples(index=False)
    ]


def _typed_headings(path: Path, encoding: str | None) -> dict[str, str]:
    """Each column's heading as the researcher typed it, by the name that it is read under."""
    layout = find_layout(path, ("document",), encoding)
    _, headings = next(numbered_rows(path, replace(layout, header_line=layout.header_line - 1)))
    return {column_name(heading): without_formula_guard(heading) for heading in headings}


def own_columns(folder: Path, encoding: str | None) -> OwnColumns:
    """What the researcher added to topics.csv."""
    path = folder / TOPICS
    if not path.is_file():
        return {}
    rows, typed = _topic_rows(path, encoding), _typed_headings(path, encoding)
    return {
        typed[column]: {row["document"].strip(): row[column] for row in rows}
        for column in next(iter(rows), {})
        if column not in (*TOPIC_COLUMNS, *INFORMATIVE_COLUMNS)
    }

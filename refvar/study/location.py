"""Where a study's folder is. It is stored relative to the database file, so that a project can be copied."""

import os
from contextlib import suppress
from pathlib import Path

from refvar.store.connection import Store


def project_folder(store: Store) -> Path | None:
    file = store.file()
    return file.parent if file else None


def stored_path(store: Store, folder: Path) -> str:
    whole, project = folder.expanduser().resolve(), project_folder(store)
    # On Windows, another drive has no relative path.
    with suppress(ValueError):
        if project:
            return Path(os.path.relpath(whole, project)).as_posix()
    return str(whole)


def folder_at(store: Store, stored: str) -> Path:
    return ((project_folder(store) or Path()) / stored).resolve()


def studies_in(store: Store, folder: Path) -> list[str]:
    """The studies of this database whose folder it is."""
    stored = store.rows("SELECT study, folder FROM study_records ORDER BY study")
    return [study for study, path in stored if folder_at(store, path) == folder.resolve()]


def folder_in_project(store: Store, study: str) -> Path | None:
    """None if there is no such study, or its whole path is stored and so may be another project's."""
    stored = store.value("SELECT folder FROM study_records WHERE study = ?", [study])
    return None if stored is None or Path(stored).is_absolute() else folder_at(store, stored)

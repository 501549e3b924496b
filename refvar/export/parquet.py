"""`refvar export`: refvar's tables as Parquet files, without what is private."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from refvar.db.connection import Store, identifier, literal
from refvar.errors import RefvarError
from refvar.export.tables import columns_of, table_names
from refvar.files.outputs import check_folder, check_output, replacing

if TYPE_CHECKING:
    import pandas as pd

WITHHELD = {
    # The key turns a worker's id into their pseudonym, and the folder is a path on this machine.
    "study_records": ("pseudonym_key", "folder"),
    # What participants said about themselves can identify them.
    "study_submissions": ("details",),
    # A server's whole response can name the account.
    "study_replies": ("raw",),
}
RAW_ANSWERS = ("study_submissions", "study_answers", "study_replies")
# A study copies each submission's details to its answers.
ANSWER_EXTRA = "CASE WHEN source NOT IN (SELECT source FROM study_sources) THEN extra END AS extra"
OPTIONS = "(FORMAT parquet, USE_TMP_FILE false)"


def _public_rows(store: Store, table: str) -> str:
    names = [column.name for column in columns_of(store, table) if column.name not in WITHHELD.get(table, ())]
    values = [
        ANSWER_EXTRA if (table, name) == ("response_records", "extra") else identifier(name) for name in names
    ]
    kept = " WHERE source NOT IN (SELECT source FROM dropped_study_sources)" * (table in RAW_ANSWERS)
    return f"SELECT {', '.join(values)} FROM {table}{kept}"


def export_parquet(store: Store, folder: Path, replace: bool) -> "pd.DataFrame":
    import pandas as pd

    files = {table: folder / f"{table}.parquet" for table in table_names()}
    check_folder(folder)
    for path in files.values():
        check_output(path)
        if path.exists() and not replace:
            raise RefvarError(f"{path} already exists. Add --replace to replace it, or name another folder.")
    # Nothing is moved into place until all is written, so a failure cannot mix two exports.
    with ExitStack() as pending:
        written = {table: pending.enter_context(replacing(path)) for table, path in files.items()}
        rows = [
            store.value(f"COPY ({_public_rows(store, table)}) TO {literal(str(path))} {OPTIONS}")
            for table, path in written.items()
        ]
    return pd.DataFrame({"table": list(files), "rows": rows, "file": [str(path) for path in files.values()]})

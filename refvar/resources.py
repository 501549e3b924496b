"""Where the bundled schema/, sql/ and data/ folders are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

SCHEMA = _ROOT / "schema"
SQL = _ROOT / "sql"
DATA = _ROOT / "data"


def sql_text(name: str) -> str:
    """The query in sql/queries/NAME.sql, ready to be used as a subquery."""
    return (SQL / "queries" / f"{name}.sql").read_text(encoding="utf-8").strip().removesuffix(";")


def macros() -> dict[str, str]:
    """Each macro's name and the text of its file."""
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(SQL.glob("macros/*.sql"))}

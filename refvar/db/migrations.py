"""Brings a database's tables up to this release. The format version is the last schema/ file run."""

import hashlib

from refvar import resources
from refvar.db.connection import Store, identifier
from refvar.errors import RefvarError


def migrations() -> dict[int, str]:
    return {
        int(path.name.partition("_")[0]): path.read_text(encoding="utf-8")
        for path in sorted(resources.SCHEMA.glob("*.sql"))
    }


def views_digest() -> str:
    paths = [
        *resources.SQL.glob("views/**/*.*"),
        *resources.SQL.glob("macros/*"),
        *resources.SCHEMA.glob("*"),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()


def stored_meta(store: Store) -> dict[str, str]:
    """The rows of refvar_meta; none if refvar has never written to this database."""
    if not store.has_table(store.schema, "refvar_meta"):
        return {}
    return dict(store.rows(f"SELECT key, value FROM {identifier(store.schema)}.refvar_meta"))


def is_current(meta: dict[str, str]) -> bool:
    version, newest = int(meta.get("format_version", 0)), max(migrations())
    if version > newest:
        raise RefvarError(
            f"This database has format version {version}, from a newer release of refvar; this release "
            f"reads versions up to {newest}. Upgrade refvar. The file has not been changed."
        )
    return version == newest and meta.get("views_digest") == views_digest()


def migrate(store: Store) -> None:
    """Run the missing migrations. The caller reinstalls the views in the same transaction."""
    stored_version = int(stored_meta(store).get("format_version", 0))
    for version, script in migrations().items():
        if version > stored_version:
            store.execute(script)
    store.execute(
        "INSERT OR REPLACE INTO refvar_meta VALUES ('format_version', ?), ('views_digest', ?)",
        [str(max(migrations())), views_digest()],
    )

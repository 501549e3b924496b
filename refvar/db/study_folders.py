"""Where a study's folder is, whose it is, and the key to the pseudonyms, which is kept there alone."""

import hashlib
import logging
import re
import secrets
from contextlib import suppress
from pathlib import Path

from refvar.db.connection import Store
from refvar.errors import RefvarError
from refvar.files.outputs import replacing

log = logging.getLogger("refvar")

KEY_FILE, PREVIEW, TOPICS = "pseudonyms.key", "preview.html", "topics.csv"


def project_folder(store: Store) -> Path | None:
    file = store.file()
    return file.parent if file else None


def folder_at(store: Store, stored: str) -> Path:
    return ((project_folder(store) or Path()) / stored).resolve()


def marked_owner(folder: Path) -> str | None:
    """The preview holds its study's `folder_mark`, which tells two studies of one name and design apart."""
    page = (folder / PREVIEW).read_bytes() if (folder / PREVIEW).is_file() else b""
    found = re.search(rb'<meta name="refvar-study" content="(\w+)">', page)
    return found[1].decode() if found else None


def digest_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def key_in(folder: Path) -> str | None:
    path = folder / KEY_FILE
    return path.read_text("utf-8-sig", "replace").strip() if path.is_file() else None


def stored_key(store: Store, study: str) -> str | None:
    """None if the study's folder has no key, or another study's."""
    query = "SELECT folder, key_digest, pseudonym_key FROM study_records WHERE study = ?"
    for folder, digest, unmoved in store.rows(query, [study]):
        key: str | None = unmoved or key_in(folder_at(store, folder))
        return key if key and digest_of(key) == digest else None
    return None


def save_key(store: Store, study: str, key: str | None) -> str:
    """Writes the key, or a new one, to the study's folder. Another key that is there is never replaced."""
    folder = folder_at(store, store.value("SELECT folder FROM study_records WHERE study = ?", [study]))
    key = key or secrets.token_hex(16)
    if key_in(folder) not in (None, key):
        raise RefvarError(
            f"{folder / KEY_FILE} is not the key of {study}. Put the right one there, or move it away."
        )
    if key_in(folder) is None:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / KEY_FILE) as temporary:
            temporary.touch()
            temporary.chmod(0o600)
            temporary.write_text(f"{key}\n")
    store.execute(
        "UPDATE study_records SET key_digest = ?, pseudonym_key = NULL WHERE study = ?",
        [digest_of(key), study],
    )
    return key


def with_held_keys(store: Store) -> list[str]:
    """The studies whose key an upgrade could not move out of the database."""
    return store.column("SELECT study FROM study_records WHERE pseudonym_key IS NOT NULL ORDER BY study")


def warn_of_held_keys(store: Store) -> None:
    for study in with_held_keys(store):
        log.warning(
            "The key to the pseudonyms of %s is still in the database, since its folder was missing, read-only or "
            "not its own. Before you share the file, run `refvar study folder %s FOLDER`.",
            *(study, study),
        )


def move_keys_out(store: Store) -> bool:
    """For a database of an earlier format. Gives whether any key has left it."""
    studies = store.rows(
        "SELECT study, folder, folder_mark, pseudonym_key FROM study_records WHERE pseudonym_key IS NOT NULL"
    )
    for study, stored, mark, key in studies:
        folder = folder_at(store, stored)
        if (folder / TOPICS).is_file() and marked_owner(folder) in (None, mark):
            with suppress(RefvarError, OSError):
                save_key(store, study, key)
                log.warning(
                    "The key to the pseudonyms of %s is now %s. Keep it private, and back it up.",
                    study,
                    folder / KEY_FILE,
                )
    warn_of_held_keys(store)
    return len(with_held_keys(store)) < len(studies)

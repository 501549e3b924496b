"""Writes a set of files that belong together, such as a report, to a folder that may hold others.

A manifest in the folder lists each set with the digests of its files. A set replaces its own earlier files, if they
are unedited. Anything else that would be lost is first copied to a subfolder, whole.
"""

import hashlib
import json
import logging
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from refvar.files.outputs import check_output, write_files

log = logging.getLogger("refvar")

MANIFEST = ".refvar-files.json"
# The owner of the files that no set lists.
UNLISTED = "files"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _read_manifest(folder: Path) -> dict[str, dict[str, str]]:
    """With a damaged manifest, the files are taken for the user's."""
    try:
        return {
            owner: {
                name: digest
                for name, digest in listed.items()
                if not (Path(name).is_absolute() or ".." in Path(name).parts) and (folder / name).is_file()
            }
            for owner, listed in json.loads((folder / MANIFEST).read_bytes()).items()
        }
    except (OSError, ValueError, AttributeError):
        return {}


def _copies(folder: Path, owner: str, names: list[str], taken: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files under the first name that is free, or that has these very files already."""
    stem = "earlier-" + re.sub(r"\W+", "-", owner.partition(" in ")[0])
    for number in count(1):
        place = f"{stem}-{number}" if number > 1 else stem
        copies = {f"{place}/{name}": (folder / name).read_bytes() for name in names}
        is_free = not (folder / place).exists() and not any(name.startswith(f"{place}/") for name in taken)
        if is_free or all(_holds(folder / name, content) for name, content in copies.items()):
            break
    return copies


def write_set(folder: Path, owner: str, files: Mapping[str, bytes]) -> list[str]:
    """Make `files` all that `owner` has in the folder, or change nothing. Returns the files that this removed.

    The first file is the set's page. Two sets of one kind have owners such as "report in a.html".
    """
    for name in (*files, MANIFEST):
        check_output(folder / name)
    sets = _read_manifest(folder)
    if not files and owner not in sets:
        return []
    replaced = {
        name for name in files if (folder / name).is_file() and not _holds(folder / name, files[name])
    }
    sets[UNLISTED] = dict.fromkeys(sorted(replaced.difference(*sets.values())), "")
    copies, ended, notices = dict[str, bytes](), set[str](), []
    for other, listed in list(sets.items()):
        ends = other == owner or next(iter(listed), None) in replaced
        lost = [name for name in listed if name in replaced or (ends and name not in files)]
        is_edited = any(_digest((folder / name).read_bytes()) != listed[name] for name in lost)
        if is_edited or (lost and other != owner):
            copies |= _copies(folder, other, list(listed), copies)
            kept = folder / next(reversed(copies)).partition("/")[0]
            notices.append(
                f"This replaces {folder / lost[0]}. It is kept, with what belongs to it, in {kept}."
            )
        ended.update(listed if ends else ())
        sets[other] = {} if ends else {name: listed[name] for name in listed if name not in replaced}
    sets[owner] = {name: _digest(content) for name, content in files.items()}
    manifest = json.dumps({name: sets[name] for name in sorted(sets) if sets[name]}, indent=1)
    write_files(folder, {MANIFEST: manifest.encode(), **files, **copies})
    removed = sorted(ended.difference(*sets.values()))
    for name in removed:
        (folder / name).unlink()
    for notice in notices:
        log.warning("%s", notice)
    return removed

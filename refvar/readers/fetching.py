"""Downloads the public data sets from their pinned commits, checking every file's SHA-256."""

import csv
import logging
import os
from pathlib import Path

from refvar import resources
from refvar.errors import RefvarError, check_choice
from refvar.files.outputs import check_folder
from refvar.progress import tracked

HOST = "https://raw.githubusercontent.com"
DATA_SETS = {
    "papers": ("wsj-variation", "vareg"),
    "wsj": ("wsj-variation",),
    "vareg": ("vareg",),
    "gum": ("gum",),
    "multicast": ("multicast",),
    "webnlg": ("webnlg",),
}
MANIFEST = resources.DATA / "manifest.csv"


def fetch(name: str, out: str | Path = "refvar-data", *, mirror: str | None = None) -> Path:
    """Download a public data set, pinned and checksummed, and give its folder. Files that are right are kept.

    Args:
        name: papers (wsj and vareg), wsj, vareg, gum, multicast, or webnlg (six files of its development set).
        out: The folder to download into.
        mirror: A server that has the files at OWNER/REPOSITORY/COMMIT/PATH. Default: $REFVAR_MIRROR, or else GitHub.
    """
    import pooch

    check_folder(Path(out))
    check_choice("data set", name, DATA_SETS)
    host = (mirror or os.environ.get("REFVAR_MIRROR") or HOST).rstrip("/")
    with open(MANIFEST, encoding="utf-8", newline="") as file:
        files = [row for row in csv.DictReader(file) if row["path"].partition("/")[0] in DATA_SETS[name]]
    pooch.get_logger().setLevel(logging.WARNING)
    for row in tracked(files, f"Fetching {name}"):
        target, url = Path(out) / row["path"], f"{host}/{row['remote']}"
        if target.exists() and pooch.file_hash(str(target)) != row["sha256"]:
            raise RefvarError(
                f"{target} differs from the published file. Move it away, or fetch to another --out."
            )
        try:
            pooch.retrieve(url, f"sha256:{row['sha256']}", target.name, target.parent)
        except OSError as error:
            raise RefvarError(
                f"Cannot download {url} to {target}: {error}. Run it again to resume."
            ) from error
        except ValueError as error:
            raise RefvarError(f"{url} does not have the pinned checksum, so it was not kept.") from error
    return Path(out)

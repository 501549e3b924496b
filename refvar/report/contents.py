"""Which report each page, figure and table of a folder belongs to."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

INDEX = ".refvar-reports.json"
# The kinds of a page that refvar is not known to have written, and of one that has been changed since.
UNKNOWN, EDITED = "page", "edited page"
DESCRIPTIONS = {
    "reproduction": "the reproduction of the papers",
    "report": "a report on sources",
    "regression": "the page of a regression",
    "leaderboard": "a leaderboard",
    UNKNOWN: "something other than this report",
    EDITED: "a report that has been edited",
}
# Releases wrote no index, so their pages are known by their titles.
TITLES = {
    "reproduction": "Variation in referring expressions: Ellison and Same (2022, 2024), reproduced",
    "report": "Referring expressions in ",
    "regression": "What conditions the form in ",
}
HEAD_BYTES = 1000
EXHIBIT_FILE = re.compile(r"(?:figures|tables)/[\w-]+\.\w+")
EXHIBIT_NAME = re.compile(r'(?:<figure id="|\\label\{(?:tab:)?|(?:figures|tables)/)([\w-]+)')


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass
class Report:
    kind: str
    # The digest of each file as it was written, by its path in the folder.
    files: dict[str, str]
    # Whether a whole copy was made when another report replaced some of the files.
    is_kept: bool = False

    def is_unedited(self, folder: Path, name: str) -> bool:
        return digest_of((folder / name).read_bytes()) == self.files[name]

    def described(self) -> str:
        return DESCRIPTIONS.get(self.kind, f"a report from the {self.kind}")


def index_of(reports: dict[str, Report]) -> bytes:
    listed = {page: asdict(report) for page, report in reports.items() if report.files}
    return json.dumps(listed, indent=1, sort_keys=True).encode()


def _indexed(folder: Path) -> dict[str, Report]:
    """With a damaged index, the files are taken for the user's, and kept."""
    try:
        reports = {page: Report(**entry) for page, entry in json.loads((folder / INDEX).read_bytes()).items()}
        for page, report in reports.items():
            report.kind = str(report.kind)
            report.files = {
                name: digest
                for name, digest in report.files.items()
                if (name == page == Path(page).name or EXHIBIT_FILE.fullmatch(name))
                and (folder / name).is_file()
            }
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
    return reports


def _kind_by_title(path: Path) -> str:
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
            for kind, title in TITLES.items():
                if f"<title>{title}".encode() in head and b"Method and credit</h2>" in head + file.read():
                    return kind
    except OSError:
        pass
    return UNKNOWN


def _files_shown(folder: Path, page: str) -> dict[str, str]:
    """The page, and the figures and tables that it names."""
    shown = set(EXHIBIT_NAME.findall((folder / page).read_text(encoding="utf-8", errors="replace")))
    # The tables of a regression, one for each outcome, share a file.
    shown |= {name.rpartition("-")[0] for name in shown}
    names = [
        f"{part}/{path.name}"
        for part in ("figures", "tables")
        for path in sorted((folder / part).glob("*.*"))
        if path.stem in shown and path.suffix in (".svg", ".pdf", ".csv", ".tex", ".png") and path.is_file()
    ]
    return {name: digest_of((folder / name).read_bytes()) for name in (page, *names)}


def reports_in(folder: Path, page: str) -> dict[str, Report]:
    """By page: those that refvar wrote, and whatever is at `page`."""
    reports = _indexed(folder)
    for path in sorted(folder.glob("*.html")):
        if path.name not in reports and path.is_file() and (kind := _kind_by_title(path)) != UNKNOWN:
            reports[path.name] = Report(kind, _files_shown(folder, path.name))
    if (folder / page).is_file():
        known = reports.get(page)
        if known is None or page not in known.files:
            reports[page] = Report(UNKNOWN, _files_shown(folder, page))
        elif not known.is_unedited(folder, page):
            reports[page] = Report(EDITED, known.files | _files_shown(folder, page))
    return reports

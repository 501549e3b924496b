"""Writes a report to its folder, after keeping whatever it would replace that is not its own earlier version."""

import logging
import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from refvar.outputs import check_output, write_files
from refvar.report.contents import INDEX, UNKNOWN, Report, digest_of, index_of, reports_in

log = logging.getLogger("refvar")

# The user chooses these kinds' names for their files, and a paper may include one from an earlier run.
KINDS_WITH_LEFTOVERS = {"regression": "model", "template": "run of this template"}


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


class _Copies:
    """The earlier files to keep, by the names that they get."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, bytes] = {}
        self.originals: set[str] = set()
        self.notices: list[str] = []

    def _is_free(self, name: str, contents: Mapping[str, bytes]) -> bool:
        """A name is also free if it has these very files already."""
        if any(Path(taken).parts[0] == name for taken in self.files):
            return False
        place = self.folder / name
        return not (place.exists() or place.is_symlink()) or all(
            _holds(self.folder / copy, content) for copy, content in contents.items()
        )

    def add(self, names: Iterable[str], kind: str, page: str | None = None) -> Path:
        """Returns where the page, or else the files, will be. A page alone stays near what it links to."""
        contents = {name: (self.folder / name).read_bytes() for name in names}
        self.originals |= contents.keys()
        for number in count(1):
            ending = f"-{number}" if number > 1 else ""
            if page and list(contents) == [page]:
                name = found = f"{Path(page).stem}.earlier{ending}{Path(page).suffix}"
                copies = {name: contents[page]}
            else:
                name = f"earlier-{re.sub(r'[^A-Za-z0-9]+', '-', kind)}{ending}"
                found = f"{name}/{page}" if page in contents else name
                copies = {f"{name}/{original}": content for original, content in contents.items()}
            if self._is_free(name, copies):
                break
        self.files |= copies
        return self.folder / found


def _keep_what_is_replaced(
    copies: _Copies, reports: dict[str, Report], page: str, kind: str, replaced: set[str]
) -> None:
    folder, accounted_for = copies.folder, set()
    for name, report in reports.items():
        if not (lost := replaced & report.files.keys()):
            continue
        unedited = {file for file in lost if report.is_unedited(folder, file)}
        accounted_for |= unedited
        if report.is_kept or (name == page and report.kind == kind and lost == unedited):
            continue
        kept = copies.add(report.files, report.kind, name)
        whole = ", with its figures and tables," if len(report.files) > 1 else ""
        if name == page:
            why = "had edited figures or tables" if report.kind == kind else f"held {report.described()}"
            copies.notices.append(f"{folder / name} {why}. That is kept{whole} as {kept}.")
        else:
            report.is_kept = True
            copies.notices.append(
                f"This replaces figures or tables of {folder / name}, so a whole copy of that is kept as {kept}. "
                "To keep reports apart, give each its own --out."
            )
    if others := sorted(replaced - accounted_for - copies.originals):
        kept = copies.add(others, "files", page if page in others else None)
        copies.notices.append(f"The earlier {', '.join(others)} in {folder} can now be found at {kept}.")


def write_report(
    folder: Path, page: str, kind: str, files: Mapping[str, bytes], inputs: Iterable[Path] = ()
) -> None:
    """Write all of `files`, by their paths in `folder`, or none. `page` names the report within the folder."""
    inputs = list(inputs)
    for name in (*files, INDEX):
        check_output(folder / name, inputs)
    reports, copies = reports_in(folder, page), _Copies(folder)
    replaced = {
        name for name in files if (folder / name).is_file() and not _holds(folder / name, files[name])
    }
    _keep_what_is_replaced(copies, reports, page, kind, replaced)

    earlier = reports.pop(page, Report(kind, {}))
    for report in reports.values():
        report.files = {name: digest for name, digest in report.files.items() if name not in replaced}
    in_use = {name for report in reports.values() for name in report.files} | files.keys()
    leftovers = {name: digest for name, digest in earlier.files.items() if name not in in_use}
    stays_as = KINDS_WITH_LEFTOVERS.get(kind.split()[0]) if earlier.kind == kind else None
    digests = {name: digest_of(content) for name, content in files.items()}
    reports[page] = Report(kind, digests | (leftovers if stays_as else {}))

    # The last are put in place first.
    write_files(folder, {INDEX: index_of(reports), **files, **copies.files})
    for notice in copies.notices:
        log.warning("%s", notice)
    if stays_as and leftovers:
        listed = ", ".join(sorted(leftovers))
        log.warning("These files in %s are from an earlier %s, not this one: %s.", folder, stays_as, listed)
    elif earlier.kind != UNKNOWN:
        for name in leftovers:
            if name in copies.originals or earlier.is_unedited(folder, name):
                (folder / name).unlink()

"""Finds the files of answers in folders and in zip archives."""

import logging
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from refvar.errors import InputError
from refvar.files.text import plain_suffix
from refvar.readers.recognition import visible_files

log = logging.getLogger("refvar")

SUFFIXES = (".json", ".csv", ".tsv", ".xlsx", ".zip")
# DataPipe writes these beside the answers, for Psych-DS. The last are the cells of an answer that looks like JSON.
NO_ANSWERS = re.compile(r"dataset_description\.json|\.psychds-ignore|.*_measure-\w+_data\.csv")
MAX_UNZIPPED_BYTES, MAX_UNZIPPED_FILES, MAX_NESTED_ARCHIVES = 2_000_000_000, 200_000, 3


class AnswerFiles:
    """`files` are those to read. An archive's are in a temporary folder, and `named` gives them their own names."""

    def __init__(self, paths: Sequence[Path], scratch: Path) -> None:
        self._scratch, self._archives = scratch, dict[Path, str]()
        self._bytes = self._members = 0
        self.files = [file for path in paths for file in self._files_at(path, 0)]

    def named(self, message: str) -> str:
        for folder, archive in self._archives.items():
            message = message.replace(str(folder), archive)
        return message

    def _files_at(self, path: Path, depth: int) -> Iterator[Path]:
        if path.is_dir():
            for file in self._listed(path):
                yield from self._files_at(file, depth)
        elif path.suffix.lower() == ".zip":
            yield from self._files_at(self._unzipped(path, depth), depth + 1)
        else:
            yield path

    def _unzipped(self, path: Path, depth: int) -> Path:
        name, folder = self.named(str(path)), self._scratch / f"archive-{len(self._archives):06}"
        self._archives[folder] = name
        try:
            with zipfile.ZipFile(path) as archive:
                self._bytes += sum(member.file_size for member in archive.infolist())
                self._members += len(archive.infolist())
                if (
                    self._bytes > MAX_UNZIPPED_BYTES
                    or self._members > MAX_UNZIPPED_FILES
                    or depth >= MAX_NESTED_ARCHIVES
                ):
                    raise InputError(
                        f"{name}: the archives hold too much, or are nested too deeply. Unzip them yourself."
                    )
                folder.mkdir()
                archive.extractall(folder)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            NotImplementedError,
        ) as error:
            raise InputError(f"{name}: cannot be unzipped: {error}. Download it again.") from error
        return folder

    def _listed(self, folder: Path) -> list[Path]:
        files = [
            f
            for f in visible_files(folder)
            if plain_suffix(f) in SUFFIXES and not NO_ANSWERS.fullmatch(f.name)
        ]
        read = set(files)
        # A hidden folder, such as .git, is named once for all that it holds.
        skipped = [
            str(path.relative_to(folder))
            for path in sorted(folder.rglob("*"))
            if path not in read
            and not NO_ANSWERS.fullmatch(path.name)
            and (not path.is_dir() or path.name.startswith("."))
            and not any(part.startswith(".") for part in path.relative_to(folder).parent.parts)
        ]
        if skipped:
            log.warning(
                "%s: skipped %s. Answers are read from %s files that are not hidden.",
                *(self.named(str(folder)), ", ".join(skipped), ", ".join(SUFFIXES)),
            )
        return files


@contextmanager
def answer_files(paths: Sequence[Path]) -> Iterator[AnswerFiles]:
    with tempfile.TemporaryDirectory(prefix="refvar-") as scratch:
        yield AnswerFiles(paths, Path(scratch))

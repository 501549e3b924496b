"""Writes files whole or not at all, and never over an input or a database."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from refvar.errors import RefvarError

# What a DuckDB file has after its first eight bytes.
DUCKDB_MARK = b"DUCK"
# Names for a stream that is already open. Behind one there may be a file that the shell appends to.
STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


@dataclass
class _Guard:
    """The files of one command or Python call."""

    files: list[Path]
    folders: list[Path]
    inputs: list[Path]
    databases: list[Path]
    read: set[Path] = field(default_factory=set)
    written: list[Path] = field(default_factory=list)


_guards: ContextVar[tuple[_Guard, ...]] = ContextVar("guards", default=())


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_same_file(one: Path, other: Path) -> bool:
    """Whether two names lead to one file, or would once it exists."""
    try:
        return _real(one).samefile(_real(other))
    except (OSError, ValueError):
        return "\0" not in f"{one}{other}" and _real(one) == _real(other)


def _is_stream(path: Path) -> bool:
    """A pipe or a device cannot be replaced, and holds nothing to lose."""
    is_special = path.exists() and not path.is_file() and not path.is_dir()
    return is_special or os.path.abspath(path).startswith(STREAMS)


def _is_database(path: Path) -> bool:
    # Names are compared first, because closing a file gives up this process's lock on it.
    if any(is_same_file(path, database) for guard in _guards.get() for database in guard.databases):
        return True
    if _is_stream(path) or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        head = file.read(20)
        # The format's version follows the mark, and text has no zero byte.
        return head[8:12] == DUCKDB_MARK and b"\0" in head[12:]
    return False


def _refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    for given in inputs:
        if is_same_file(path, given) and _real(path).is_file():
            also = "" if given == path else f" (as {given})"
            raise RefvarError(
                f"{path} is also an input{also}, and would be overwritten. Choose another name for the output."
            )


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be made, or written to. Nothing is created."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise RefvarError(f"{nearest} is a file, so nothing can be written in it. Name a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise RefvarError(f"The folder {nearest} cannot be written to. Choose another.")


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that is a database, an input or one of `inputs`, or that cannot be written."""
    real = _real(path)
    if _is_database(path) or (real.suffix == ".wal" and _is_database(real.with_suffix(""))):
        raise RefvarError(
            f"{path} holds a database, which would be overwritten. Choose another name for the output."
        )
    _refuse_input(path, inputs)
    for guard in _guards.get():
        _refuse_input(path, guard.inputs)
        if any(_real(path.parent).is_relative_to(_real(folder)) for folder in guard.folders):
            _refuse_input(path, guard.read)
    if _is_stream(path):
        return
    if path.is_dir():
        raise RefvarError(f"{path} is a folder. Name a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise RefvarError(f"{path} is read-only. Choose another name for the output.")
    check_folder(real.parent if path.is_symlink() else path.parent)


def _paths(given: Iterable[object]) -> list[Path]:
    return [Path(os.path.expanduser(one)) for one in given if isinstance(one, str | os.PathLike) and one]


@contextmanager
def guarding(
    *,
    files: Iterable[object] = (),
    folders: Iterable[object] = (),
    inputs: Iterable[object] = (),
    databases: Iterable[object] = (),
) -> Iterator[None]:
    """Check the `files` and `folders` that a user named as outputs, before the work in the block begins.

    In the block, `replacing` refuses the `inputs` and `databases`, and whatever in `folders` has been read. To read
    one of `files` is an error. Values that are no paths, such as None or a DataFrame, are passed over.
    """
    guard = _Guard(_paths(files), _paths(folders), _paths(inputs), _paths(databases))
    token = _guards.set((*_guards.get(), guard))
    try:
        for folder in guard.folders:
            check_folder(folder)
        for path in guard.files:
            check_output(path)
        yield
    finally:
        _guards.reset(token)


def note_input(path: Path) -> None:
    """Called for each file that is read, so that one found in a folder is as safe as one that was named."""
    for guard in _guards.get():
        guard.read.add(path)
        for output in guard.files:
            _refuse_input(output, [path])


def _note_output(path: Path) -> None:
    for guard in _guards.get():
        if any(is_same_file(path, output) for output in guard.files):
            if any(is_same_file(path, earlier) for earlier in guard.written):
                raise RefvarError(f"{path} has just been written as another output. Choose another name.")
            guard.written.append(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` if the block succeeds. Folders are made as needed.

    A link is written through, and a file keeps its permissions. A pipe or device gets the content at the end.
    """
    check_output(path)
    _note_output(path)
    try:
        with _for_stream(path) if _is_stream(path) else _beside(path) as temporary:
            yield temporary
    except BrokenPipeError:
        raise
    except OSError as error:
        kept = " The earlier file is unchanged." if path.is_file() and not _is_stream(path) else ""
        raise RefvarError(f"Cannot write {path}: {error.strerror or error}.{kept}") from error


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    target = _real(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    # Readers of folders pass over a name that starts with a dot, should a crash leave it behind.
    temporary = target.with_name(f".refvar-{secrets.token_hex(6)}{path.suffix}")
    try:
        # A private file's next version is private from its first byte.
        temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield temporary
        with temporary.open("rb+") as file:
            # Some file systems report a full disk only now.
            os.fsync(file.fileno())
        if target.exists():
            _copy_permissions(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_permissions(earlier: Path, new: Path) -> None:
    # Only some users, and only some file systems, allow either.
    with suppress(OSError, AttributeError):
        os.chown(new, -1, earlier.stat().st_gid)
    with suppress(OSError):
        shutil.copymode(earlier, new)


@contextmanager
def _for_stream(path: Path) -> Iterator[Path]:
    import tempfile

    with tempfile.TemporaryDirectory(prefix="refvar-") as folder:
        temporary = Path(folder) / f"output{path.suffix}"
        yield temporary
        with temporary.open("rb") as content, path.open("ab") as stream:
            shutil.copyfileobj(content, stream)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(text.encode(encoding))


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """`files` by their path in `folder`. None is put in place until all are written, so two runs cannot mix."""
    for name in files:
        check_output(folder / name)
    with ExitStack() as pending:
        for name, content in files.items():
            pending.enter_context(replacing(folder / name)).write_bytes(content)

"""The one guard on what refvar writes: a file is written whole or not at all, and never over an input or a database."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from refvar.errors import RefvarError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The arguments that name a folder to write in. The one that names a file is `output`.
FOLDER_ARGUMENTS = ("out", "glmer", "folder")
# What a DuckDB file has after its first eight bytes.
DUCKDB_MARK = b"DUCK"
# Names for a stream that is already open. Behind one there may be a file that the shell appends to.
STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


@dataclass
class _Call:
    """The files of one command or Python call."""

    outputs: list[Path]
    database: Path | None
    inputs: set[Path]


_calls: ContextVar[tuple[_Call, ...]] = ContextVar("calls", default=())


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_same_file(one: Path, other: Path) -> bool:
    """Whether two names lead to one file, or would once it exists."""
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return "\0" not in f"{one}{other}" and _real(one) == _real(other)


def _is_stream(path: Path) -> bool:
    """A pipe or a device cannot be replaced, and holds nothing to lose."""
    is_special = path.exists() and not path.is_file() and not path.is_dir()
    return is_special or os.path.abspath(path).startswith(STREAMS)


def _is_database(path: Path) -> bool:
    # Names are compared first, because closing a file gives up this process's lock on it.
    if any(call.database and _is_same_file(path, call.database) for call in _calls.get()):
        return True
    if _is_stream(path) or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        head = file.read(20)
        # The format's version follows the mark, and text has no zero byte.
        return head[8:12] == DUCKDB_MARK and b"\0" in head[12:]
    return False


def _refuse_inputs(path: Path, inputs: Iterable[Path]) -> None:
    if any(_is_same_file(path, given) for given in inputs) and not (path.is_dir() or _is_stream(path)):
        raise RefvarError(
            f"{path} is also an input or another output, and would be overwritten. Choose another name."
        )


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be made, or written to. Nothing is created."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise RefvarError(f"{nearest} is a file, so nothing can be written in it. Name a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise RefvarError(f"The folder {nearest} cannot be written to. Choose another.")


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that is a database, an input of this call or one of `inputs`, or that cannot be written."""
    real = _real(path)
    if _is_database(path) or (real.suffix == ".wal" and _is_database(real.with_suffix(""))):
        raise RefvarError(
            f"{path} holds a database, which would be overwritten. Choose another name for the output."
        )
    _refuse_inputs(path, inputs)
    for call in _calls.get():
        # Only what the user named is held against the inputs, since a study updates files that it has read.
        if any(place in call.outputs for place in (path, *path.parents)):
            _refuse_inputs(path, call.inputs)
    if _is_stream(path):
        return
    if path.is_dir():
        raise RefvarError(f"{path} is a folder. Name a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise RefvarError(f"{path} is read-only. Choose another name for the output.")
    check_folder(real.parent if path.is_symlink() else path.parent)


def note_input(path: Path) -> None:
    """Called for each file that is read, so that one found in a folder is as safe as one that was named."""
    for call in _calls.get():
        call.inputs.add(path)
        for output in call.outputs:
            _refuse_inputs(output, [path])


def _paths_in(value: Any) -> Iterator[Path]:
    """Whatever in an argument may name a file. A condition in SQL can read one."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths_in(item)
    elif isinstance(value, str | os.PathLike) and (text := os.fspath(value)):
        yield Path("/dev/stdin" if text == "-" else os.path.expanduser(text))
        yield from (Path(name) for name in re.findall(r"'([^']+)'", text) if os.path.isfile(name))


@contextmanager
def guarding(output: Any, folders: Iterable[Any], inputs: Any, database: Path | None) -> Iterator[None]:
    """Check the file `output` and the `folders` before the work in the block begins, and keep `inputs` out of them."""
    outputs = [Path(os.path.expanduser(name)) for name in (output, *folders) if name]
    token = _calls.set((*_calls.get(), _Call(outputs, database, set(_paths_in(inputs)))))
    try:
        for place, path in enumerate(outputs):
            (check_output if output and not place else check_folder)(path)
        yield
    finally:
        _calls.reset(token)


def guarded(verb: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a method of the API that writes files. Its outputs are known by the names of its arguments."""

    @wraps(verb)
    def checked_first(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        bound = signature(verb).bind(*arguments, **options)
        bound.apply_defaults()
        given = dict(bound.arguments)
        database, output = given.pop("self")._session.path, given.pop("output", None)
        folders = [given.pop(name, None) for name in FOLDER_ARGUMENTS]
        # A report's file takes the place of its folder.
        with guarding(output, [] if output else folders, given, database):
            return verb(*arguments, **options)

    return checked_first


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
        # Only some users, and only some file systems, allow these.
        with suppress(OSError, AttributeError):
            shutil.copymode(target, temporary)
            os.chown(temporary, -1, target.stat().st_gid)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _for_stream(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="refvar-") as folder:
        temporary = Path(folder) / f"output{path.suffix}"
        yield temporary
        with temporary.open("rb") as content, path.open("ab") as stream:
            shutil.copyfileobj(content, stream)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` if the block succeeds. Folders are made as needed.

    A link is written through, and a file keeps its permissions. A pipe or device gets the content at the end.
    """
    check_output(path)
    try:
        with _for_stream(path) if _is_stream(path) else _beside(path) as temporary:
            yield temporary
    except BrokenPipeError:
        raise
    except OSError as error:
        kept = " The earlier file is unchanged." if path.is_file() and not _is_stream(path) else ""
        raise RefvarError(f"Cannot write {path}: {error.strerror or error}.{kept}") from error
    # So that --output does not replace a file that the same command has written.
    for call in _calls.get():
        call.inputs.update(output for output in call.outputs if _is_same_file(path, output))


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(text.encode(encoding))


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """`files` by their path in `folder`. None is put in place until all are written, and then the last is first."""
    for name in files:
        check_output(folder / name)
    with ExitStack() as pending:
        for name, content in files.items():
            pending.enter_context(replacing(folder / name)).write_bytes(content)

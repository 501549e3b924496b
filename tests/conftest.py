import gc
import os
import shutil
from functools import cache
from pathlib import Path

import pytest
import typer.main
from hypothesis import settings

import refvar
from refvar import session
from refvar.cli import main
from refvar.db.connection import identifier, literal

# Tests run side by side, and the idle threads of BLAS and OpenMP spin on the cores that the others need.
# The libraries read this as they load, so nothing above may import NumPy.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# By default, Python searches all that the tests import for garbage again and again.
gc.set_threshold(20_000)


# These start a browser, spaCy or R, or run the whole of `reproduce`.
SLOW_FIXTURES = {"browser", "spacy_model", "in_r", "papers"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def commands_are_built_once():
    """Typer otherwise reads the signature of every command at each call."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.main, "get_command", cache(typer.main.get_command))
        yield


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """A user's stored scores must neither help a test nor be changed by one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REFVAR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared_data(pytestconfig):
    folder = Path(os.environ.get("REFVAR_TEST_DATA", pytestconfig.rootpath.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public data sets: set REFVAR_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def blank_file(tmp_path_factory):
    """A database with refvar's tables and views and no sources, as refvar itself creates it."""
    path = tmp_path_factory.mktemp("database") / "blank.duckdb"
    with refvar.connect(path) as database:
        database._session.keep_open(create=True)
    return path


@pytest.fixture(scope="session", autouse=True)
def new_databases_start_from_the_blank_one(blank_file):
    """Creating the views takes thirty times as long as copying them, and hundreds of tests start afresh.

    Subprocesses, and databases that already hold something, still create their own.
    """
    upgrade = session._upgrade

    def copy_and_upgrade(store, **options):
        has_tables = store.value("SELECT count(*) FROM duckdb_tables()")
        if store.schema == "main" and not has_tables and not store.rows("SHOW TABLES"):
            name = identifier(store.value("SELECT current_database()"))
            store.execute(f"ATTACH {literal(str(blank_file))} AS the_blank_one (READ_ONLY)")
            store.execute(f"COPY FROM DATABASE the_blank_one TO {name}; DETACH the_blank_one")
        return upgrade(store, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "_upgrade", copy_and_upgrade)
        yield


def _initialised(factory, blank_file, data):
    path = Path(shutil.copy(blank_file, factory.mktemp("database") / "built_in.duckdb"))
    with refvar.connect(path) as database:
        database.init(data)
    return path


@pytest.fixture(scope="session")
def tallies_file(tmp_path_factory, blank_file):
    return _initialised(tmp_path_factory, blank_file, None)


@pytest.fixture(scope="session")
def full_file(tmp_path_factory, blank_file, shared_data):
    return _initialised(tmp_path_factory, blank_file, shared_data)


@pytest.fixture
def db(tallies_file, tmp_path):
    """A writable database with the bundled tallies."""
    with refvar.connect(shutil.copy(tallies_file, tmp_path / "tallies.duckdb")) as database:
        yield database


@pytest.fixture
def full_db(full_file, tmp_path):
    with refvar.connect(shutil.copy(full_file, tmp_path / "full.duckdb")) as database:
        database._session.keep_open()
        yield database


@pytest.fixture
def empty_db():
    with refvar.connect(":memory:") as database:
        yield database


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in a scratch folder, and gives (exit code, standard output, standard error)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REFVAR_DB", raising=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return (stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def spacy_model():
    pytest.importorskip(
        "en_core_web_sm", reason="needs spaCy's model: python -m spacy download en_core_web_sm"
    )
    return "en_core_web_sm"


@pytest.fixture
def without_drawing(monkeypatch):
    """Drawing is most of a report's cost. In its place, a figure lists the rows that it would draw."""
    from refvar.report import figures

    def listed(draw, rows, inches=None, endings=("svg", "pdf")):
        return dict.fromkeys(endings, f'<svg width="1pt">{rows.to_csv(float_format="%.10g")}</svg>'.encode())

    monkeypatch.setattr(figures, "drawn", listed)


@pytest.fixture(autouse=True)
def figures_are_not_rendered(request, monkeypatch):
    """Figures are still built, but laying them out and saving them is most of a report's cost."""
    if not any(map(request.node.get_closest_marker, ("slow", "renders"))):
        monkeypatch.setattr(
            "matplotlib.figure.Figure.savefig", lambda _, file, **__: file.write(b'<svg width="1pt"/>')
        )

"""What the other tests rely on: skips fail in CI, and a copied blank database is a real one."""

import os
import runpy
import subprocess
import sys

import duckdb
import pytest

from helpers import ROOT, rows

SKIPPING = {
    "test_module.py": "import pytest\npytest.importorskip('a_missing_package')\n",
    "test_each.py": """
import pytest

@pytest.fixture
def browser():
    pytest.skip("needs a browser")

def test_in_a_fixture(browser): ...

def test_in_the_body():
    pytest.skip("needs a client")

@pytest.mark.skipif(True, reason="needs data")
def test_by_a_mark(): ...

@pytest.mark.skipif(True, reason="runs elsewhere")
def test_allowed(): ...

def test_passes(): ...
""",
}


@pytest.mark.parametrize(
    ("allowed", "code", "outcome"),
    [("", 0, "1 passed, 5 skipped in"), ("elsewhere", 1, "1 failed, 1 passed, 1 skipped, 3 errors in")],
)
def test_only_the_allowed_skips_pass(tmp_path, allowed, code, outcome):
    for name, text in SKIPPING.items():
        (tmp_path / name).write_text(text)
    settings = {
        "REFVAR_TEST_MAY_SKIP": allowed,
        "PYTHONPATH": str(ROOT / "tests"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-p", "no_silent_skips", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == code and outcome in done.stdout, done.stdout


def test_a_copy_of_the_blank_database_has_all_that_the_original_has(blank_file, empty_db):
    queries = [
        "SELECT table_name, sql, comment FROM duckdb_tables()",
        "SELECT view_name, sql, comment FROM duckdb_views() WHERE NOT internal",
        "SELECT table_name, column_name, data_type, comment FROM duckdb_columns() WHERE NOT internal",
        "SELECT function_name, macro_definition, comment FROM duckdb_functions() WHERE NOT internal",
    ]
    with duckdb.connect(blank_file, read_only=True) as original:
        queries += [f"FROM {table}" for table, _, _ in original.sql(queries[0]).fetchall()]
        for query in queries:
            assert rows(empty_db, f"{query} ORDER BY ALL") == original.sql(f"{query} ORDER BY ALL").fetchall()


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [*sorted(ROOT.glob("benchmarks/*.py")), *sorted(ROOT.glob("data/*.py"))],
    ids=lambda path: path.name,
)
def test_scripts_that_no_test_runs_still_import(script, monkeypatch):
    monkeypatch.syspath_prepend(script.parent)
    assert runpy.run_path(script)["__doc__"]

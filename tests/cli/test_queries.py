import json
import subprocess
import sys

import pandas as pd
import pytest

QUERY = "-- a comment first\nSELECT source, kept FROM sources WHERE source = 'wsj'"


def test_formats(cli, tallies_file, tmp_path, monkeypatch):
    monkeypatch.setenv("REFVAR_DB", str(tallies_file))
    (tmp_path / "query.sql").write_text(QUERY)
    assert cli("sql", QUERY, "--format", "csv") == (0, "source,kept\nwsj,30439\n", "")
    assert json.loads(cli("sql", "-f", "query.sql", "--format", "json")[1]) == [
        {"source": "wsj", "kept": 30439}
    ]
    for ending in ("parquet", "md", "tex"):
        assert cli("sql", QUERY, "--output", f"out.{ending}") == (0, "", "")
    assert pd.read_parquet("out.parquet")["kept"].tolist() == [30439]
    assert "| wsj | 30439 |" in (tmp_path / "out.md").read_text()
    assert "wsj & 30439" in (tmp_path / "out.tex").read_text()
    assert "longitudinal_distribution" in cli("views")[1]
    assert "Probability of the form" in cli("views", "form_totals")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sql", "SELEC 1"], "syntax error"),
        (["sql", "FROM source"], "Nearest: sources"),
        (["sql", "DELETE FROM mention_records"], "--write"),
        (["sql", " "], "empty"),
        (["sql", "-f", "absent.sql"], "absent.sql"),
        (["sql", "SELECT 1", "--output", "a.doc"], "Cannot tell the format"),
        (["views", "absent"], "no view named"),
    ],
)
def test_a_mistake_gets_a_short_message(cli, tallies_file, arguments, message):
    code, out, error = cli(*arguments, "--db", tallies_file)
    assert (code, out) == (1, "")
    assert message in error and len(error) < 400


def test_a_missing_database_is_not_created(cli, tmp_path):
    assert "refvar init" in cli("sql", "SELECT 1", "--write")[2]
    assert not list(tmp_path.iterdir())


def test_writing_when_asked(cli):
    assert cli("init")[0] == cli("sql", "--write", "CREATE TABLE mine AS SELECT 5 AS n")[0] == 0
    assert cli("sql", "FROM mine", "--format", "csv")[1] == "n\n5\n"


def test_a_query_imports_nothing_heavy(tallies_file):
    command = [sys.executable, "-X", "importtime", "-m", "refvar", "sql", "SELECT 1", "--db", tallies_file]
    imported = {
        line.split()[-1]
        for line in subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    }
    assert "duckdb" in imported
    assert not imported & {"pandas", "numpy", "sqlglot", "pyarrow", "scipy", "matplotlib"}

import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import refvar
from helpers import ROOT, rows

DBT = Path(sys.prefix) / "dbt" / "bin" / "dbt"
PROJECT = "{name: corpus, profile: corpus, flags: {send_anonymous_usage_stats: false}}"
PROFILES = "{corpus: {target: dev, outputs: {dev: {type: duckdb, path: warehouse.duckdb}}}}"


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "spark"])
@pytest.mark.parametrize("table", ["{{ ref('m') }}", '{{source("raw", "m")}}', "{{ ref('m', v=2) }}"])
def test_a_dbt_expression_stays_as_it_is(empty_db, table, dialect):
    sql = empty_db.export_sql("form_totals", dialect=dialect, mentions=table, schema="other")
    assert f"FROM {table} AS" in sql and "'m' AS source" in sql
    assert sql.count("{{") == 1 and "{%" not in sql and "{#" not in sql


@pytest.mark.slow
def test_dbt_builds_an_exported_model(tmp_path):
    if not DBT.exists():
        pytest.skip("needs dbt: run `make test-slow`")
    for folder in ("models", "seeds"):
        (tmp_path / folder).mkdir()
    mentions = shutil.copy(ROOT / "data/example/mentions.csv", tmp_path / "seeds" / "m.csv")
    (tmp_path / "dbt_project.yml").write_text(PROJECT)
    (tmp_path / "profiles.yml").write_text(PROFILES)
    with refvar.connect(":memory:") as database:
        columns = mentions.read_text().splitlines()[0]
        model = database.export_sql(
            "category_counts", dialect="duckdb", mentions="{{ ref('m') }}", columns=columns
        )
        (tmp_path / "models" / "counts.sql").write_text(model)
        database.load(mentions, "m")
        expected = rows(database, "FROM category_counts ORDER BY ALL")
    done = subprocess.run([DBT, "build"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    with duckdb.connect(tmp_path / "warehouse.duckdb") as warehouse:
        assert warehouse.sql("FROM counts ORDER BY ALL").fetchall() == expected != []

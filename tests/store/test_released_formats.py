"""Files that releases wrote. Each holds data/example, a feature set, a training run and a table of the user's."""

import gzip
from pathlib import Path

import pytest

import refvar
from helpers import ROOT, rows, value

RELEASED = sorted((Path(__file__).parent / "released").glob("format_*.duckdb.gz"))
LAYOUT = """SELECT table_name, column_name, data_type FROM duckdb_columns()
    WHERE schema_name = 'main' AND table_name IN (SELECT table_name FROM duckdb_tables()) AND table_name <> 'notes'
    ORDER BY table_name, column_index"""


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.name)
def test_a_released_file_opens_whole(released, empty_db, tmp_path):
    (tmp_path / "old.duckdb").write_bytes(gzip.decompress(released.read_bytes()))
    empty_db.load(ROOT / "data/example/mentions.csv", "example")
    with refvar.connect(tmp_path / "old.duckdb") as old:
        # This fails if a released migration was edited rather than followed by a new one.
        assert rows(old, LAYOUT) == rows(empty_db, LAYOUT)
        for view in ("mentions", "longitudinal_distribution"):
            assert rows(old, f"FROM {view} ORDER BY ALL") == rows(empty_db, f"FROM {view} ORDER BY ALL")
        assert value(old, "SELECT sum(n) FROM features_far.category_counts") == 11
        assert rows(old, "SELECT run, is_current, note FROM runs, notes") == [("train:example", True, "mine")]

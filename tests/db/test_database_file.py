import shutil

import duckdb
import pytest

import refvar
from helpers import add_corpus, column, value
from refvar import resources
from refvar.db import migrations


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Adds a migration, as a later release would."""

    def add(script):
        folder = shutil.copytree(resources.SCHEMA, tmp_path / "schema")
        (folder / f"{max(migrations.migrations()) + 1:04}_next.sql").write_text(script)
        monkeypatch.setattr(resources, "SCHEMA", folder)

    return add


@pytest.mark.parametrize("read_only", [False, True])
def test_an_older_file_is_migrated_whole(db, next_release, read_only):
    db.sql("CREATE VIEW mine AS FROM form_totals")
    db.close()
    next_release("ALTER TABLE mention_records ADD COLUMN added TEXT DEFAULT 'new';")
    with refvar.connect(db._session.path, read_only=read_only) as later:
        assert column(later, "SELECT DISTINCT added FROM mention_records") == ["new"]
        assert value(later, "SELECT sum(n) FROM mine WHERE source = 'wsj'") == 30439


def test_a_failed_migration_changes_nothing(db, next_release, monkeypatch, caplog):
    next_release("DELETE FROM stored_tallies; SELECT error('broken');")
    with pytest.raises(refvar.RefvarError, match="broken"):
        db.sql("SELECT 1")
    assert "temporary copy" not in caplog.text
    monkeypatch.undo()
    assert value(db, "SELECT kept FROM sources WHERE source = 'wsj'") == 30439


@pytest.mark.parametrize("read_only", [False, True])
def test_a_newer_file_is_refused(db, read_only):
    db.sql("UPDATE refvar_meta SET value = '999' WHERE key = 'format_version'")
    db.close()
    with pytest.raises(refvar.RefvarError, match="newer release"):
        refvar.connect(db._session.path, read_only=read_only).sql("SELECT 1")


def test_a_users_table_is_never_replaced_by_a_view(tmp_path):
    with duckdb.connect(tmp_path / "mine.duckdb") as connection:
        connection.execute("CREATE TABLE mentions AS SELECT 7 AS mine")
    with pytest.raises(refvar.RefvarError, match="needs the name mentions"):
        refvar.connect(tmp_path / "mine.duckdb").init()
    with duckdb.connect(tmp_path / "mine.duckdb") as connection:
        assert connection.sql("SHOW TABLES").fetchall() == [("mentions",)]


def test_a_data_file_is_no_database(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    for verb in (refvar.Database.init, refvar.Database.views):
        with pytest.raises(refvar.RefvarError, match="not a DuckDB database"):
            verb(refvar.connect(tmp_path / "table.csv"))


def test_too_little_memory_to_open_the_file_names_the_limit(db, monkeypatch):
    monkeypatch.setenv("REFVAR_MEMORY_LIMIT", "100KB")
    with pytest.raises(refvar.RefvarError, match=r"more memory than REFVAR_MEMORY_LIMIT allows \(100KB\)"):
        db.sql("FROM sources")


def test_a_failed_replacement_keeps_the_old_data(empty_db):
    add_corpus(empty_db, "mine", [{"label": "name", "n": 4}])
    with pytest.raises(refvar.InputError, match=r"unknown form 'nme'.*Accepted: description"):
        add_corpus(empty_db, "mine", [{"label": "pronoun"}, {"label": "nme"}], replace=True)
    assert value(empty_db, "SELECT kept FROM sources") == 4


def test_init_leaves_a_users_source_with_a_built_in_name(empty_db):
    add_corpus(empty_db, "wsj", [{"label": "name", "n": 4}])
    with pytest.raises(refvar.RefvarError, match="Your own source"):
        empty_db.init()
    assert column(empty_db, "SELECT kept FROM sources") == [4]

"""Files that releases wrote. Until it is migrated, such a file holds that release's own views."""

import gzip
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import refvar
from helpers import ROOT, column, rows, value, without_measures
from refvar.study.collected import label_new_and_publish
from refvar.study.model import stored_study

RELEASED = Path(__file__).parent / "released"
LAYOUT = """SELECT table_name, column_name, data_type FROM duckdb_columns()
    WHERE schema_name = 'main' AND table_name IN (SELECT table_name FROM duckdb_tables()) AND table_name <> 'notes'
    ORDER BY table_name, column_index"""
PUBLIC = """SELECT schema_name || '.' || view_name FROM duckdb_views()
    WHERE NOT internal AND comment NOT LIKE 'Internal.%'
    UNION ALL SELECT table_name FROM duckdb_tables() WHERE table_name LIKE '%_results' OR table_name LIKE 'study_%'
        OR table_name IN ('run_comparisons', 'run_compared_categories', 'run_size_curves')"""


@pytest.fixture
def unpacked(tmp_path):
    def unpack(name):
        (tmp_path / "old.duckdb").write_bytes(gzip.decompress((RELEASED / name).read_bytes()))
        return tmp_path / "old.duckdb"

    return unpack


@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED.glob("format_*.duckdb.gz")))
def test_every_public_row_is_unchanged(unpacked, empty_db, name):
    path = unpacked(name)
    with duckdb.connect(path, read_only=True) as bare:
        before = {view: bare.sql(f"FROM {view} ORDER BY ALL").df() for (view,) in bare.sql(PUBLIC).fetchall()}
    assert len(before) > 50
    with refvar.connect(path) as migrated:
        migrated._session.keep_open()
        # This fails if a released migration was edited rather than followed by a new one.
        assert rows(migrated, LAYOUT) == rows(empty_db, LAYOUT)
        for view, expected in before.items():
            # An experiment's answers have been added to the examples.
            of_corpora = "WHERE slot IS NULL" * view.endswith(".examples")
            found = migrated.sql(f"FROM {view} {of_corpora} ORDER BY ALL").iloc[:, : expected.shape[1]]
            if "extra" in found and view.endswith(".mentions"):
                for frame in (found, expected):
                    cells = [(cell if isinstance(cell, dict) else None,) for cell in frame["extra"]]
                    frame["extra"] = without_measures(["extra"], cells)[1]
            if view == "main.runs":
                # Two took mentions to be independent, and one names a participant.
                expected["is_current"] &= ~expected["run"].isin(
                    ["compare:story pilot_human", "curve:story", "explain.some:pilot_human"]
                )
            pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-12, obj=view)


def test_a_migrated_file_equals_a_new_load(unpacked, empty_db):
    empty_db.load(ROOT / "data/example/mentions.csv", "example")
    with refvar.connect(unpacked("format_5.duckdb.gz")) as old:
        for view in ("mentions", "longitudinal_distribution"):
            # The old file did not keep this table's word positions, which the measures need.
            found, expected = (
                without_measures(*one._session.keep_open().columns_and_rows(f"FROM {view} ORDER BY ALL"))
                for one in (old, empty_db)
            )
            assert found == expected
        assert rows(old, "SELECT run, is_current, note FROM runs, notes") == [("train:example", True, "mine")]


def test_a_migrated_file_takes_the_new_features(unpacked, caplog):
    with refvar.connect(unpacked("format_5_study.duckdb.gz")) as old:
        old.add_features("zeros", "speaker", forms="zero, overt = pronoun + name + description")
        assert value(old, "SELECT speaker FROM features_zeros.mentions WHERE form = 'zero'") == "A"
        assert column(old, "SELECT entity_gender FROM mentions WHERE source = 'story' AND position = 1") == [
            "Fem"
        ]
        told = [message.split()[0] for message in caplog.messages if message.endswith("Load it again.")]
        assert told == ["story", "story_with_zeros"]


@pytest.mark.parametrize("view", ["mentions", "longitudinal_distribution", "responses"])
def test_an_exported_query_takes_the_released_layout(unpacked, empty_db, view):
    with duckdb.connect(unpacked("format_5_study.duckdb.gz")) as bare:
        expected = bare.sql(f"FROM {view} ORDER BY ALL").df()
        bare.execute("ALTER TABLE mention_records RENAME TO mine")
        # Answers alone need no mentions.
        sql = empty_db.export_sql(view, tables={} if view == "responses" else {"mention_records": "mine"})
        pd.testing.assert_frame_equal(bare.sql(f"FROM ({sql}) ORDER BY ALL").df()[expected.columns], expected)


def test_stored_labels_and_corrections_survive_new_answers(unpacked):
    with refvar.connect(unpacked("format_5_study.duckdb.gz")) as old:
        answers = "SELECT source, slot, text, label, labelled_by FROM responses ORDER BY ALL"
        before, store = rows(old, answers), old._session.keep_open()
        assert "rules:english-1" in {row[-1] for row in before}
        label_new_and_publish(store, stored_study(store, value(old, "SELECT study FROM study_records")))
        assert rows(old, answers) == before


def test_an_id_in_a_stored_regression_reaches_no_new_report(unpacked, tmp_path):
    (tmp_path / "mine.tex").write_text('{{ explain_table("explain.some:pilot_human") }}')
    with refvar.connect(unpacked("format_10_study.duckdb.gz")) as old:
        assert (
            value(old, "SELECT condition FROM explain_fits WHERE run LIKE 'explain.some%'")
            == "participant <> 'w0'"
        )
        page = old.report("pilot_human", out=tmp_path / "out").read_text()
        table = old.report(template=tmp_path / "mine.tex", out=tmp_path / "own").read_text()
    assert "explain.all" in page and "explain.some" not in page
    assert "participant" in table and "w0" not in table


@pytest.mark.parametrize("name", ["format_5_study.duckdb.gz", "format_10_study.duckdb.gz"])
def test_a_migrated_file_has_choices_and_saves_scores(unpacked, name):
    with refvar.connect(unpacked(name)) as old:
        kept = rows(old, "SELECT source, kept FROM sources WHERE kept > 0 ORDER BY 1")
        assert rows(old, "SELECT source, count(*) FROM choices GROUP BY 1 ORDER BY 1") == kept
        board = old.evaluate(against="pilot_human", resamples=100, save="first")
        assert value(old, "SELECT count(*) FROM scores") == len(board)

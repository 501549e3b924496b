"""What a report stores, and the SQL that it shows."""

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest

import refvar
from exhibits import check_exhibits
from helpers import ROOT, column, simulated_mentions, value
from refvar import overview

pytestmark = pytest.mark.usefixtures("without_drawing")

FORMS = ["description", "name", "pronoun"]
NEW_TABLES = ("run_comparisons", "run_compared_categories", "run_size_curves")


def answers(seed, **slots):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"slot": np.repeat(range(12), 6), "form": random.choice(FORMS, 72)})
    return table.assign(
        document=table["slot"] % 4,
        grammatical_role=np.where(table["slot"] % 3, "subject", "object"),
        animacy="human",
        **slots,
    )


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    path = tmp_path_factory.mktemp("prepared") / "small.duckdb"
    with refvar.connect(path) as database:
        database.load(simulated_mentions(), "it's")
        database.load(simulated_mentions(8, seed=1), "few")
        originals = np.repeat(FORMS * 4, 6)
        for seed, kind in enumerate(("human", "llm")):
            database.load(answers(seed, original_form=originals), kind, kind=kind, corpus="it's")
        database.load(answers(2), "bare", kind="human", corpus="it's")
    return path


@pytest.fixture
def path(prepared, tmp_path):
    return shutil.copy(prepared, tmp_path / "small.duckdb")


@pytest.fixture
def small(path):
    with refvar.connect(path) as database:
        yield database


def test_the_sql_of_a_report_returns_each_table_and_figure(small, tmp_path):
    small.train("it's", against="human", splits=2, training="counts")
    page = small.report("it's", "human", "llm", out=tmp_path)
    checked, without_sql = check_exhibits(small, page)
    assert not without_sql
    assert {"comparison_3_categories", "source_1_size_curve", "source_1_agreement", "source_2_figure_10"} <= {
        *checked
    }
    stored = small.sql("FROM run_comparisons WHERE a = 'human' ORDER BY mean_over")
    assert stored["jsd"].tolist() == small.compare("human", "llm", summary=True)["jsd"].tolist()
    curve = small.sql("SELECT * EXCLUDE (run) FROM run_size_curves WHERE run = 'curve:llm' ORDER BY size")
    pd.testing.assert_frame_equal(curve, small.curve("llm")[curve.columns], check_dtype=False)


def test_under_a_feature_set_and_with_an_empty_table(small, tmp_path):
    small.add_features("two", "animacy", forms="two")
    page = small.report("it's", "few", splits=0, features="two", out=tmp_path)
    checked, without_sql = check_exhibits(small, page)
    assert "comparison_1_categories" in checked and not without_sql
    text = page.read_text()
    assert "No category has 10 or more on each side" in text and "because they need an experiment" in text


@pytest.mark.parametrize("contrasts", ["treatment", "sum"])
def test_the_sql_of_a_regression_returns_each_row(small, tmp_path, contrasts):
    formula = "form ~ grammatical_role * distance + (1 + distance | speaker)"
    small.explain("it's", formula, contrasts=contrasts, pairs="grammatical_role", out=tmp_path)
    checked, without_sql = check_exhibits(small, tmp_path / "explain.html")
    assert {"explain-pronoun", "explain-name", "explain_forest"} <= {*checked} and not without_sql


def test_a_templates_curve_has_sql_that_returns_it(small, tmp_path):
    (tmp_path / "mine.html").write_text('{{ figure("size_curve", source="few", name="size_curve") }}')
    page = small.report(template=tmp_path / "mine.html", out=tmp_path / "out")
    assert check_exhibits(small, page) == (["size_curve"], [])


def test_a_hypothesis_that_is_left_out_is_explained(small, tmp_path):
    text = small.report("bare", out=tmp_path).read_text()
    assert all(f"H{number} needs the form that the corpus had in each slot" in text for number in (3, 4, 5))
    assert all(f"H{number} needs a human experiment and an LLM" in text for number in (6, 7))


def test_results_go_with_their_source(small):
    overview.Overview(small._session.keep_open(), ["it's", "few"], 0, 0)
    small.load(simulated_mentions(9), "few", replace=True)
    assert [column(small, f"SELECT DISTINCT run FROM {table}") for table in NEW_TABLES] == [
        [],
        [],
        ["curve:it's"],
    ]


def test_loading_a_built_in_source_again_leaves_a_reports_results(db):
    overview.Overview(db._session.keep_open(), ["vareg", "wsj"], 0, 0)
    db.drop("vareg", "vareg_human")
    assert column(db, "SELECT run FROM runs WHERE is_current") == ["curve:wsj"]
    db.init()
    assert value(db, "SELECT count(*) FROM run_comparisons JOIN runs USING (run) WHERE is_current") == 2


def test_the_standard_report_needs_to_write_and_a_template_cannot(path, tmp_path):
    with pytest.raises(refvar.RefvarError, match="read-only"):
        refvar.connect(path, read_only=True).report("few", out=tmp_path / "never")
    (tmp_path / "mine.md").write_text('{{ query("DELETE FROM source_records") }}')
    with pytest.raises(refvar.RefvarError, match="read-only"):
        refvar.connect(path).report(template=tmp_path / "mine.md", out=tmp_path / "never")
    assert not (tmp_path / "never").exists()


def test_a_released_file_takes_a_reports_results_beside_its_own(tmp_path):
    released = ROOT / "tests/db/released/format_5.duckdb.gz"
    (tmp_path / "old.duckdb").write_bytes(gzip.decompress(released.read_bytes()))
    with refvar.connect(tmp_path / "old.duckdb") as old:
        checked, without_sql = check_exhibits(old, old.report("example", out=tmp_path))
        assert {"source_1_learners", "source_1_size_curve"} <= {*checked} and not without_sql
        assert column(old, "SELECT run FROM run_records WHERE digest IS NULL") == ["train:example"]


def test_a_comparison_is_summed_up_by_both_weightings(empty_db, tmp_path):
    """The sources differ greatly in their rare categories, and not at all in the common ones."""
    for source, rare in (("a", "name"), ("b", "pronoun")):
        rows = [(band, form, 500) for band in range(10) for form in FORMS] + [(10, rare, 3), (11, rare, 3)]
        empty_db.load(pd.DataFrame(rows, columns=["band", "form", "n"]), source)
    empty_db.add_features("bands", "band")
    text = empty_db.report(splits=0, features="bands", out=tmp_path).read_text()
    beyond = column(empty_db, "SELECT jsd > sampling_high FROM run_comparisons ORDER BY mean_over")
    assert beyond == [True, False] and "explain only if every category counts equally." in text


def test_a_notice_of_left_out_forms_is_given_once(empty_db, tmp_path, caplog):
    empty_db.load(pd.DataFrame({"form": ["name", "pronoun", "zero"], "n": 30}), "mine")
    empty_db.add_features("three")
    caplog.clear()
    page = empty_db.report("mine", "mine", features="three", splits=0, out=tmp_path).read_text()
    assert caplog.text.count("leave out 30 zero") == page.count("leave out 30 zero") == 1

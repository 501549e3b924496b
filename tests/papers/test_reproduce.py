"""One full run, held to reference values that were computed separately, in pandas."""

import re

import pytest

import refvar
from exhibits import check_exhibits
from helpers import add_corpus, column, rows, value


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="module")
def papers(out):
    with refvar.connect(":memory:") as database:
        database.reproduce(out=out)
        yield database


def statistics(papers, analysis, item, *measures):
    query = "SELECT measure, value FROM statistic_results WHERE analysis = ? AND item = ?"
    return [dict(rows(papers, query, [analysis, item]))[measure] for measure in measures]


@pytest.mark.parametrize(
    ("analysis", "item", "expected"),
    [
        ("H1", "all", [85491, 0.082, 0.206, 0.425]),
        ("H1", "matching", [2183, 0.030, 0.081, 0.200]),
        ("H2", "all", [58 * 58, 0.087, 0.205, 0.388]),
        ("H2", "matching", [58, 0.037, 0.093, 0.171]),
    ],
)
def test_quartiles(papers, analysis, item, expected):
    assert statistics(papers, analysis, item, "pairs", "q1", "median", "q3") == pytest.approx(
        expected, abs=5e-4
    )


def test_means_and_shares(papers):
    means = """SELECT round(value, 4) FROM statistic_results
        WHERE analysis = ? AND measure IN ('mean', 'share') ORDER BY item"""
    assert column(papers, means, ["H5"]) == [0.1226, 0.0492]
    assert column(papers, means, ["H6 by categories"]) == [0.1369, 0.1226, 0.0656]
    assert column(papers, means, ["H6 by responses"]) == [0.0902, 0.0998, 0.0499]
    assert column(papers, means, ["H7"]) == [0.1875, 0.1404]
    whole = statistics(papers, "parallel_against_longitudinal", "vareg", "slots", "pooled")
    assert whole == pytest.approx([0.134, 0.076], abs=5e-4)


def test_the_diffused_view_gives_the_same_divergence(papers):
    query = """SELECT avg(d) FROM (SELECT jsd(list(a.p ORDER BY form), list(b.p ORDER BY form)) AS d
        FROM diffused_distribution a JOIN longitudinal_distribution b USING (source, category, form)
        WHERE source = 'wsj_human' GROUP BY category)"""
    assert value(papers, query) == pytest.approx(0.0492, abs=5e-5)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("MaxEnt", [11996.6, 11996.6, 0]),
        ("RE E", [6791.6, 16086.6, 3636.8]),
        ("Cat E", [8707.0, 13541.0, 325.7]),
        ("Cat C", [10805.0, 14243.8, 183.9]),
        ("Diff C", [9899.9, 11328.2, 183.9 + 93.6]),
        ("Diff C, unquantised", [9629.6, 11624.5, 183.9 + 93.6]),
    ],
)
def test_description_lengths(papers, model, expected):
    found = statistics(papers, "description_length", model, "data_bits", "all_bits", "model_bits")
    assert found == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("RE E", [10636.3, 45.9, 18228.4]),
        ("Cat E", [9030.9, 100, 13706.6]),
        ("Cat C", [10802.5, 34.1, 14192.8]),
        ("Diff C", [9677.2, 78.2, 11697.6]),
    ],
)
def test_table_2_as_printed(papers, model, expected):
    assert statistics(papers, "printed_length", model, "total_bits", "percent", "all_bits") == pytest.approx(
        expected, abs=0.1
    )


def test_few_printed_numbers_differ_and_each_has_its_cause(papers, out):
    notes = column(papers, "SELECT note FROM reproduction WHERE verdict = 'differs'")
    assert len(notes) <= 8 and not any("not known" in note for note in notes)
    in_nats = "SELECT computed FROM reproduction WHERE figure LIKE 'Table 6%' AND measured_in = 'nats' ORDER BY printed"
    assert column(papers, in_nats) == pytest.approx([0.00290, 0.00297, 0.00285], abs=0.00028)
    page = (out / "report.html").read_text()
    assert (
        "Table 2, as printed" in page and "Table 2, on equal terms" in page and "were inferred from" in page
    )


@pytest.mark.parametrize(
    ("where", "expected", "sd"),
    [
        (("wsj", "longitudinal", "mentions"), [0.0040, 0.0038, 0.0038], 0.0006),
        (("vareg", "parallel", "mentions"), [0.110, 0.090, 0.080], 0.015),
        (("vareg", "parallel", "slots"), [0.159, 0.144, 0.135], 0.015),
        (("vareg", "longitudinal", "mentions"), [0.113, 0.103, 0.107], 0.02),
    ],
)
def test_learners_are_within_the_reference_spread(papers, where, expected, sd):
    query = "SELECT predictor, mean FROM split_summary WHERE trained_on = ? AND measure = ? AND mean_over = ?"
    means = dict(rows(papers, query, where))
    assert [means[name] for name in ("random_forest", "xgboost", "catboost")] == pytest.approx(
        expected, abs=sd
    )


def test_verdicts(papers):
    assert column(
        papers, "SELECT hypothesis FROM hypothesis_results WHERE verdict <> 'supported' ORDER BY 1"
    ) == [
        "H6",
        "H6, weighted",
    ]
    verdicts = dict(rows(papers, "SELECT figure, verdict FROM reproduction"))
    assert "not computed" not in verdicts.values()
    assert verdicts["Worked category: JSD"] == "reproduced"
    assert verdicts["Table 4: random forest, name"] == "within the spread over splits"
    assert verdicts["WSJ categories"] == "differs"


def test_every_exhibit_has_a_caption_files_and_sql_that_returns_it(papers, out):
    page = (out / "report.html").read_text()
    exhibits = re.findall(r'<figure id="(\w+)">(.*?)</figure>', page, re.S)
    assert len(exhibits) > 25 and "bound method" not in page
    for name, body in exhibits:
        files = ("figures/{}.svg", "figures/{}.pdf") if "<img" in body else ("tables/{}.csv", "tables/{}.tex")
        assert all((out / file.format(name)).stat().st_size for file in files)
        assert "<figcaption>" in body
    assert check_exhibits(papers, out / "report.html") == ([name for name, _ in exhibits], [])


def test_the_report_needs_no_network(papers, out, browser):
    page, requested = browser.new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((out / "report.html").as_uri())
    assert [url for url in requested if not url.startswith("data:")] == [(out / "report.html").as_uri()]
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") >= 10
    assert "held-out diffusion" in page.inner_text("[id='2024_paired_tests']")
    assert "GPT-4 is closer to people than to the corpus" in page.inner_text(".findings")
    assert "H6, contradicted" in page.inner_text("main")


def test_the_opening_gives_both_weightings_and_the_finding_on_gpt4(papers, out):
    opening = re.search(r'<section class="findings">.*?</section>', (out / "report.html").read_text(), re.S)[
        0
    ]
    claim, weightings, hypotheses, gpt4 = re.findall(r"<p>(.*)</p>", opening)
    agreeing = """SELECT same_ranking FROM ranking_agreement WHERE mean_over <> 'slots'
        ORDER BY trained_on DESC, mean_over DESC"""
    first, splits, *others = map(int, re.findall(r"\d+", weightings))
    assert [first, *others] == column(papers, agreeing) and splits == 20
    assert "2022" in claim and "differ from the published" not in claim and "six are supported" in hypotheses
    assert gpt4.startswith("GPT-4 is closer to people than to the corpus") and "rejects H6 too" in gpt4


@pytest.mark.slow
def test_a_second_run_repeats_the_first_and_leaves_the_users_things(db, cli, tmp_path):
    add_corpus(db, "mine", [{"label": "name", "n": 3}])
    db.sql("CREATE TABLE notes AS SELECT 'keep' AS note")
    runs = []
    for folder in (tmp_path / "first", tmp_path / "second"):
        db.close()
        options = ("--splits", 1, "--training", "counts", "--db", tmp_path / "tallies.duckdb")
        printed = " ".join(cli("reproduce", "--out", folder, *options)[1].split())
        assert "The 2022 paper claims" in printed and printed.endswith("the paper rejects H6 too.")
        sizes = [
            value(db, f"SELECT count(*) FROM {table}")
            for table in column(db, "SELECT table_name FROM duckdb_tables() ORDER BY 1")
        ]
        runs.append((sizes, {path.name: path.read_bytes() for path in folder.rglob("*.*")}))
    assert runs[0] == runs[1]
    assert rows(db, "SELECT kept, note FROM sources, notes WHERE source = 'mine'") == [(3, "keep")]

    db.report("mine", splits=0, out=folder)
    kept = {path.name: path.read_bytes() for path in (folder / "earlier-reproduction").rglob("*.*")}
    assert kept == {name: content for name, content in runs[1][1].items() if not name.startswith(".")}
    assert not list(folder.glob("*/202*"))

    add_corpus(db, "wsj", [{"label": "name"}], replace=True)
    assert value(db, "SELECT count(*) FROM reproduction") == 0

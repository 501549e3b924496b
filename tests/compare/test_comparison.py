import json

import numpy as np
import pandas as pd
import pytest

import refvar
from helpers import rows, value


def test_corpus_against_people_gives_the_reference_mean(db):
    table = db.compare("wsj", "wsj_human")
    assert table["coverage"].value_counts().to_dict() == {"compared": 58, "only_a": 32}
    by_category = table.attrs["summary"][0]
    assert by_category["jsd"] == pytest.approx(0.1226, abs=5e-5)
    assert by_category["sampling_high"] < by_category["jsd"] < by_category["mismatched"]
    common = db.compare("wsj", "wsj_human", min_count=100).query("coverage == 'compared'")
    assert 0 < len(common) < 58 and common[["n_a", "n_b"]].min().min() >= 100


def test_two_samples_of_one_distribution_differ_as_sampling_predicts(empty_db):
    random = np.random.default_rng(0)
    cells = pd.DataFrame({"cell": np.repeat(range(300), 3), "form": ["description", "name", "pronoun"] * 300})
    for name, size in (("a", 10), ("b", 40)):
        empty_db.load(cells.assign(n=random.multinomial(size, [0.5, 0.3, 0.2], 300).ravel()), name)
    empty_db.add_features("cells", "cell")
    means = empty_db.compare("a", "b", features="cells", summary=True).iloc[0]
    assert means["jsd"] == pytest.approx(means["sampling_alone"], rel=0.15)


def test_filters(db):
    table = db.compare("vareg", "vareg_human", where_a="genre = 'news'", where_b="genre = 'wiki' OR FALSE")
    kept = "SELECT sum(n) FROM mentions WHERE source = 'vareg' AND genre = 'news' AND excluded IS NULL"
    assert table["n_a"].sum() == value(db, kept)
    kept = "SELECT sum(n) FROM parallel_distribution JOIN slots USING (source, slot) WHERE genre = 'wiki'"
    assert table["n_b"].sum() == value(db, kept)
    for where, message in (("genre = 'none'", "nothing kept"), ("gnre = 'news'", "Unknown column")):
        with pytest.raises(refvar.RefvarError, match=message):
            db.compare("vareg", "wsj", where_a=where)


def test_conditions_on_a_feature_and_sides_that_overlap(db, caplog):
    db.add_features("far", "animacy, word_distance > 20 AS far")
    tables = [
        db.compare("vareg_human", "vareg_human", where_a=where, features="far")
        for where in ("far", "far = 'true'")
    ]
    assert tables[0].equals(tables[1])
    assert f"{tables[0]['n_a'].sum()} are on both sides" in caplog.text


def test_a_feature_that_one_side_lacks_is_left_out(db, cli):
    query = "SELECT * EXCLUDE (paragraph_recency, category, total) FROM category_counts WHERE source = 'wsj'"
    db.load(db.sql(query), "no_paragraphs")
    db.close()
    code, out, error = cli("compare", "wsj", "no_paragraphs", "--db", db._session.path, "--format", "json")
    assert code == 0 and "lacks paragraph_recency" in error
    assert {row["jsd"] for row in json.loads(out)} == {0}


def test_training_by_document(full_db):
    scores = full_db.train("vareg", split_by="document", splits=2, training="counts").query(
        "mean_over == 'mentions'"
    )
    jsd = scores.set_index(["target", "predictor"])["jsd"]
    assert jsd["parallel", "xgboost"] < jsd["parallel", "uniform"]
    assert rows(full_db, "SELECT run, sources, is_current FROM runs") == [
        ("train:vareg", "vareg, vareg_human", True)
    ]


def test_tallies_cannot_be_split_by_document(db):
    with pytest.raises(refvar.RefvarError, match="no documents"):
        db.train("wsj", split_by="document")


def test_a_report_with_other_forms_and_hostile_names(db, tmp_path):
    name = r"<script>alert(1)</script> $\frac{$ =1+1 {{ 7*7 }}"
    db.load(
        db.sql(
            "SELECT form, n, animacy, $name AS genre FROM mentions WHERE source = 'vareg' AND excluded IS NULL",
            {"name": name},
        ),
        name,
    )
    db.add_features("two", "animacy, genre", forms="two")
    page = db.report(name, "vareg_human", "vareg", features="two", splits=1, out=tmp_path).read_text()
    assert "<script>alert" not in page and "&lt;script&gt;alert" in page
    assert "Left out." in page and "H3, " in page and "H4, " not in page
    assert "paragraph_givenness" in page and "random_forest" in page
    assert r"\frac" not in (tmp_path / "tables/sources.tex").read_text()

"""Nothing that is meant for publication holds the id of a participant, a speaker or another group."""

import re

import pytest

from helpers import column, simulated_mentions

ID = "A3XSECRET"


@pytest.fixture
def mine(empty_db):
    table = simulated_mentions(300)
    people = ID + table["speaker"].str.removeprefix("person")
    empty_db.load(table.assign(speaker=people, WorkerId=people, rater=people), "mine")
    return empty_db


def published(folder):
    files = [path for path in folder.rglob("*") if path.suffix in (".html", ".tex", ".csv", ".R", ".svg")]
    assert files
    return "\n".join(path.read_text(encoding="utf-8") for path in files)


@pytest.mark.parametrize(
    ("formula", "where"),
    [
        ("(1 | speaker)", f"speaker <> '{ID}1'"),
        ("(1 | document)", f"WorkerId NOT IN ('{ID}1', '{ID}2')"),
        ("(1 | WorkerId)", f"NOT (lower(extra['speaker']) LIKE '{ID.lower()}1%') /* {ID}1 cheated */"),
        ("(1 | rater)", f"rater <> '{ID}1'"),
    ],
)
def test_a_regression(mine, tmp_path, formula, where):
    table = mine.explain(
        "mine",
        f"pronoun ~ animacy + {formula}",
        where=f"distance < 5 AND {where}",
        out=tmp_path / "model",
        glmer=tmp_path / "r",
    )
    mine.report("mine", splits=0, out=tmp_path / "report")
    text = published(tmp_path) + table.attrs["latex"]
    assert ID not in text.upper() and "distance &lt; 5" in text


def test_people_as_a_fixed_factor(mine, tmp_path, caplog):
    options = {"reference": {"speaker": f"{ID}3"}, "out": tmp_path / "model", "glmer": tmp_path / "r"}
    table = mine.explain("mine", "pronoun ~ speaker", **options)
    assert ID not in published(tmp_path) + table.to_csv()
    [reference] = column(
        mine, "SELECT DISTINCT reference FROM explain_coefficients WHERE reference IS NOT NULL"
    )
    assert f"{reference} is {ID}3" in caplog.text


def test_a_feature_set(mine, tmp_path):
    definition = (
        f"lower(speaker) AS who, speaker = '{ID}2' AS is_host, "
        f"CASE WHEN speaker = '{ID}2' THEN 'host' ELSE speaker END AS other"
    )
    mine.add_features("voices", definition, where=f"speaker <> '{ID}1' AND who <> '{ID.lower()}4'")
    mine.load(mine.sql("SELECT form, speaker, row_number() OVER () AS slot FROM mentions"), "copy")
    mine.report(features="voices", splits=0, out=tmp_path)
    text = published(tmp_path)
    assert ID not in text.upper() and re.search(r"who=#\d+ ", text) and "is_host=true" in text

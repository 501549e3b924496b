import json
import os
import random
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refvar
from helpers import add_corpus, column, rows, value
from refvar.features.views import standard_views

KEYS = {
    "longitudinal_distribution": "source, category",
    "parallel_distribution": "source, slot",
    "diffusion_matrix": "source, corpus_form",
    "diffused_distribution": "source, category",
    "form_totals": "source",
}


def test_sources_have_the_reference_sizes(db):
    assert rows(db, "SELECT source, kept, kept + excluded, categories, slots FROM sources ORDER BY 1") == [
        ("vareg", 539, 563, 52, 0),
        ("vareg_human", 9113, 10977, 52, 539),
        ("wsj", 30439, 30439, 90, 0),
        ("wsj_gpt4", 8126, 8341, 58, 415),
        ("wsj_human", 7569, 8280, 58, 414),
    ]
    assert column(db, "SELECT list(n ORDER BY form) FROM form_totals GROUP BY source ORDER BY source") == [
        [122, 188, 229],
        [1074, 3648, 4391],
        [12005, 11153, 7281],
        [1524, 3897, 2705],
        [1063, 3022, 3484],
    ]
    assert rows(db, "SELECT count(*), sum(n) FROM impossible_categories WHERE source = 'wsj'") == [(30, 1438)]
    assert column(
        db, "SELECT n FROM diffusion_matrix WHERE source = 'wsj_human' ORDER BY corpus_form, form"
    ) == [
        644,
        630,
        736,
        270,
        2048,
        894,
        149,
        344,
        1854,
    ]


@pytest.mark.parametrize("view", KEYS)
def test_a_distribution_has_one_row_a_form_and_sums_to_one(db, view):
    sums = (
        f"SELECT DISTINCT count(*), count(DISTINCT form), round(sum(p), 12) FROM {view} GROUP BY {KEYS[view]}"
    )
    assert rows(db, sums) == [(3, 3, 1)]


def test_row_views_agree_with_the_tallies(full_db):
    listed = """SELECT source, category, form, sum(n) FROM (
        SELECT source, category, form, n FROM mentions WHERE excluded IS NULL
        UNION ALL SELECT source, category, form, n FROM parallel_distribution WHERE n > 0) GROUP BY ALL"""
    tallied = "SELECT source, category, form, n FROM category_counts WHERE n > 0"
    assert sorted(rows(full_db, listed)) == sorted(rows(full_db, tallied))


def test_slot_entropy_equals_varegs_own(full_db, shared_data):
    published = {}
    for path in shared_data.glob("vareg/*/*.xml"):
        text = ElementTree.parse(path).getroot()
        published |= {
            f"{text.get('ID')}_{r.get('ID')}": float(r.get("ENTROPY")) for r in text.iter("REFERENCE")
        }
    full_db.sql("CREATE OR REPLACE VIEW form_mapping AS FROM form_inventories WHERE inventory = 'five'")
    ours = dict(
        rows(full_db, "SELECT slot, normalised_entropy FROM slot_entropy WHERE source = 'vareg_human'")
    )
    assert len(ours) == 563
    assert ours == pytest.approx(published, abs=1e-9)


mention = st.fixed_dictionaries(
    {
        "label": st.sampled_from(["name", "Pronoun", "demonstrative", "empty", "other"]),
        "animacy": st.sampled_from(["human", "other", "NA"]),
        "n": st.integers(0, 1000),
    }
)


@settings(max_examples=8)
@given(st.lists(mention, min_size=1, max_size=20))
def test_row_order_changes_nothing_and_nothing_is_lost(mentions):
    with refvar.connect(":memory:") as database:
        add_corpus(database, "a", mentions)
        add_corpus(database, "b", random.Random(0).sample(mentions, len(mentions)))
        query = "SELECT category, form, n, p FROM longitudinal_distribution WHERE source = ? ORDER BY ALL"
        assert rows(database, query, ["a"]) == rows(database, query, ["b"])
        assert value(database, "SELECT count(DISTINCT fingerprint) FROM source_records") == 1
        assert column(database, "SELECT kept + excluded FROM sources") == [sum(m["n"] for m in mentions)] * 2
        sums = "SELECT sum(p) FROM longitudinal_distribution GROUP BY source, category"
        assert all(total == pytest.approx(1) for total in column(database, sums))


@pytest.mark.parametrize(
    ("p", "q"),
    [([458, 147, 56], [203, 137, 29]), ([1, 0, 0], [0, 0, 1]), ([1, 5e-324], [1, 0]), ([3, 3], [1, 1])],
)
def test_macros_equal_the_python_maths(empty_db, p, q):
    [found] = rows(empty_db, "SELECT jsd($p, $q), entropy_bits($p)", {"p": p, "q": q})
    assert found == pytest.approx((refvar.jsd(p, q), refvar.entropy_bits(p)), abs=1e-12)


@pytest.mark.parametrize("bad", ["[1, 2]", "[1, NULL, 2]", "[1, -1, 2]", "[0, 0, 0]"])
def test_macros_refuse_what_is_no_distribution(empty_db, bad):
    with pytest.raises(refvar.RefvarError):
        empty_db.sql(f"SELECT jsd([1, 1, 1], {bad})")


def test_a_bare_old_client_runs_every_view(full_db):
    old_client = Path(sys.prefix) / "duckdb-1.4"
    if not old_client.exists():
        pytest.skip("needs DuckDB 1.4, which `make test` installs")
    queries = [f"SELECT count(hash(v)) FROM {view} AS v" for view in standard_views()]
    queries += ["SELECT jsd([1, 0], [0, 1])", "SELECT entropy_bits([2, 2, 0])"]
    queries += ["SELECT count(*) - count(comment) FROM duckdb_columns() WHERE table_name = 'slots'"]
    expected, path = [value(full_db, query) for query in queries], str(full_db._session.path)
    full_db.close()
    script = (
        "import duckdb, json, sys; assert duckdb.__version__.startswith('1.4');"
        "c = duckdb.connect(sys.argv[1], read_only=True, config={'autoload_known_extensions': False});"
        "print(json.dumps([c.sql(q).fetchone()[0] for q in sys.argv[2:]]))"
    )
    environment = os.environ | {"PYTHONPATH": str(old_client)}
    assert (
        json.loads(subprocess.check_output([sys.executable, "-c", script, path, *queries], env=environment))
        == expected
    )
    assert expected[-3:] == [1, 1, 0]

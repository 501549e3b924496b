import shutil

import pandas as pd
import pytest

import refvar
from helpers import column, rows, value
from refvar import resources
from refvar.features import views
from refvar.features import views as instantiate
from refvar.features.definition import FeatureSet
from refvar.features.views import views_for

MINE = pd.DataFrame(
    {
        "form": ["name", "pronoun", "name"],
        "Age": ["9", "100", "NA"],
        "a": ["x | b=y", "x", "x"],
        "b": ["z", "y | b=z", "z"],
    }
)


def test_the_standard_features_give_the_standard_views(db):
    db.add_features("same")
    for view in views_for(FeatureSet.parse("animacy")):
        standard, ours = (db.sql(f"FROM {view} ORDER BY ALL", features=name) for name in (None, "same"))
        pd.testing.assert_frame_equal(standard, ours)


def test_other_features_and_forms(db):
    db.add_features("coarse", "animacy, genre, word_distance > 20 AS far", forms="two")
    query = """SELECT animacy, genre, far, form, n FROM category_counts WHERE source = 'wsj'
        AND animacy = 'human' ORDER BY form"""
    pronouns = value(
        db, "SELECT sum(n) FROM mentions WHERE source = 'wsj' AND animacy = 'human' AND form = 'pronoun'"
    )
    assert db.sql(query, features="coarse").to_numpy().tolist() == [
        ["human", "news", "unknown", "non_pronoun", 9804 - pronouns],
        ["human", "news", "unknown", "pronoun", pronouns],
    ]
    assert column(db, "SELECT DISTINCT far FROM features_coarse.slots ORDER BY 1") == [
        "false",
        "true",
        "unknown",
    ]
    assert value(db, "SELECT count(*) FROM forms") == 3


def test_five_forms(db):
    db.add_features("five", forms="five")
    assert rows(db, "SELECT kept, slots FROM features_five.sources WHERE source = 'vareg_human'") == [
        (9588, 563)
    ]


def test_a_users_column_compares_as_a_number_and_follows_later_loads(empty_db):
    empty_db.load(MINE, "first")
    empty_db.add_features("age", "age > 20 AS old")
    empty_db.load(MINE, "second")
    empty_db.drop("first")
    assert rows(
        empty_db, "SELECT source, old, form FROM features_age.category_counts WHERE n > 0 ORDER BY old"
    ) == [
        ("second", "false", "name"),
        ("second", "true", "pronoun"),
        ("second", "unknown", "name"),
    ]
    with pytest.raises(refvar.RefvarError, match="feature set age cannot be computed"):
        empty_db.load(MINE.assign(Age="young"), "third")
    empty_db.drop_features("age")
    assert empty_db.features().empty


def test_values_cannot_merge_two_categories(empty_db):
    empty_db.load(MINE, "mine")
    empty_db.add_features("ab", "a, b")
    assert value(empty_db, "SELECT count(DISTINCT category) FROM features_ab.category_counts") == 3


@pytest.fixture(scope="module")
def with_an_old_set(tallies_file, tmp_path_factory):
    with refvar.connect(shutil.copy(tallies_file, tmp_path_factory.mktemp("database"))) as database:
        database.add_features("mine", "animacy")
        yield database


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("animasy", "Unknown column 'animasy'"),
        ("word_distance > 3", "AS some_name"),
        ("animacy AS n", "already have a column n"),
        ("animacy, animacy", "Two features"),
        ("animacy FROM mentions", "expressions alone"),
        ("animacy; DROP TABLE mention_records", "expressions alone"),
        ("count(*) AS c", "its own row"),
        ("no_function(animacy) AS c", "no_function"),
        ("(", "Cannot read"),
    ],
)
def test_a_bad_definition_keeps_the_old_set(with_an_old_set, by, message):
    with pytest.raises(refvar.RefvarError, match=message):
        with_an_old_set.add_features("mine", by, replace=True)
    assert value(with_an_old_set, "SELECT count(DISTINCT category) FROM features_mine.category_counts") == 2


def test_a_set_survives_new_views(db):
    db.add_features("mine", "animacy")
    db.sql("UPDATE refvar_meta SET value = 'older' WHERE key = 'views_digest'")
    db.close()
    assert value(db, "SELECT kept FROM features_mine.sources WHERE source = 'wsj'") == 30439


@pytest.fixture
def edit_view(tmp_path, monkeypatch):
    """Changes a copy of sql/, as a contributor might."""
    caches = (views.marked_views, instantiate.standard_views, instantiate.varying_views)

    def edit(name, old, new):
        [path] = shutil.copytree(resources.SQL, tmp_path / "sql").glob(f"views/*/{name}.sql")
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        monkeypatch.setattr(resources, "SQL", tmp_path / "sql")
        for cached in caches:
            cached.cache_clear()

    yield edit
    for cached in caches:
        cached.cache_clear()


def test_another_literal_in_a_view_is_left_alone(db, edit_view):
    edit_view("form_mapping", "WHERE", "WHERE form <> '' AND")
    db.add_features("two", forms="two")
    assert column(db, "FROM features_two.forms ORDER BY 1") == ["non_pronoun", "pronoun"]


@pytest.mark.parametrize(
    ("view", "old", "new", "message"),
    [
        ("form_mapping", "chosen_inventory", "'three'", "No view has the marker chosen_inventory"),
        ("category_ranks", "each_feature", "animacy", "category_ranks.sql names animacy"),
    ],
)
def test_a_lost_marker_fails_loudly(db, edit_view, view, old, new, message):
    edit_view(view, old, new)
    with pytest.raises(refvar.RefvarError, match=message):
        db.add_features("two", forms="two")

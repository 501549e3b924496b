import logging
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB

import refvar
from gapped_texts import FORMS, load_texts
from helpers import add_corpus, column, value
from refvar.compare.counts import slot_counts
from refvar.db.loading import Source, loading
from refvar.errors import RefvarError
from refvar.files import formats
from refvar.maths.divergence import jsd
from refvar.predict import cues as cue_reading
from refvar.predict.cues import read_items
from refvar.predict.models import MODELS, naive_bayes
from refvar.predict.models.model import Training
from refvar.predict.models.regression import Design, Regression

SHARED_ARTICLE = "wsj0910"


def run(database, source, learn_from, features=None, **options):
    return database.predict(source, learn_from, features=features, **options)


def mean_jsd(database, source, learn_from, **options):
    people = slot_counts(database._session.keep_open(), source)
    predicted = run(database, source, learn_from, **options).set_index("slot")
    assert sorted(predicted.index) == sorted(people.keys["slot"])
    return jsd(predicted.loc[people.keys["slot"], FORMS], people.p).mean()


def assert_distributions(table, forms=FORMS):
    assert list(table.columns[-len(forms) :]) == forms
    assert (table[forms] > 0).all(axis=None)
    np.testing.assert_allclose(table[forms].sum(axis=1), 1)


def keep_few_documents(database):
    """Eight WSJ documents, two of them from one article, so that a run is quick."""
    store = database._session.keep_open()
    kept = store.column(
        "SELECT DISTINCT document FROM slots WHERE source = 'wsj_human'"
        " ORDER BY contains(document, ?) DESC, reverse(document) LIMIT 8",
        [SHARED_ARTICLE],
    )
    store.execute(
        "DELETE FROM response_records WHERE source = 'wsj_human'"
        " AND slot IN (SELECT slot FROM slot_records WHERE NOT list_contains(?, document))",
        [kept],
    )
    return kept


def rewrite_answers(database, source, condition, parameters):
    database._session.keep_open().execute(
        "UPDATE response_records SET fine_form = 'description' WHERE source = ? AND fine_form IS NOT NULL"
        f" AND slot IN (SELECT slot FROM slots WHERE source = ? AND {condition})",
        [source, source, *parameters],
    )


@pytest.mark.parametrize(("using", "limit"), [(None, 0.068), ("wsj_gpt4", 0.060)])
def test_beats_plain_regression_on_held_out_documents(full_db, using, limit):
    assert mean_jsd(full_db, "wsj_human", "wsj_human", using=using) <= limit


def test_plain_regression_gives_the_reference_value(db):
    assert mean_jsd(db, "wsj_human", "wsj_human", model="logistic") == pytest.approx(0.072, abs=0.001)


@pytest.mark.parametrize("database", ["db", "full_db"])
@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("wsj_human", {}),
        ("wsj_human", {"using": "wsj_gpt4"}),
        ("wsj_human", {"model": "naive_bayes", "blind": True}),
        ("wsj_gpt4", {"model": "logistic"}),
    ],
)
def test_a_documents_answers_reach_no_prediction_of_its_article(request, database, source, options):
    database = request.getfixturevalue(database)
    first, second, *_ = keep_few_documents(database)
    assert SHARED_ARTICLE in first and SHARED_ARTICLE in second
    before = run(database, source, "wsj_human", **options).set_index("slot")
    rewrite_answers(database, "wsj_human", "document = ?", [first])
    after = run(database, source, "wsj_human", **options).set_index("slot")
    article = before.index.str.startswith("wsj_0910_")
    assert article.sum() == 16
    pd.testing.assert_frame_equal(before[article], after[article], check_exact=True)
    assert (before[~article] != after[~article]).any(axis=1).all()


def test_a_documents_answers_reach_no_mention_of_its_article(full_db):
    first, *_ = keep_few_documents(full_db)
    before = run(full_db, "wsj", "wsj_human").set_index("mention")
    rewrite_answers(full_db, "wsj_human", "document = ?", [first])
    after = run(full_db, "wsj", "wsj_human").set_index("mention")
    article = before.index.str.startswith("wsj_0910_")
    assert len(before) == 30439 and before.index.is_unique and article.sum() > 16
    assert_distributions(before)
    pd.testing.assert_frame_equal(before[article], after[article], check_exact=True)
    assert (before[~article] != after[~article]).any(axis=1).all()


def test_a_copy_of_the_texts_under_another_name_is_held_out(empty_db, tmp_path):
    originals = [("name", "Ada Quill")] * 5
    _, experiment = load_texts(empty_db, tmp_path, "one", originals)
    copy, _ = load_texts(empty_db, tmp_path, "two", originals)
    before = run(empty_db, copy, experiment).set_index("mention")
    rewrite_answers(empty_db, experiment, "document = 't0'", [])
    changed = (run(empty_db, copy, experiment).set_index("mention") != before).any(axis=1)
    assert list(changed) == list(~changed.index.str.startswith("t0_"))


def test_a_tally_is_predicted_by_category_without_that_categorys_slots(db, caplog):
    category = value(db, "SELECT mode(category) FROM slots WHERE source = 'vareg_human'")
    with caplog.at_level(logging.INFO, "refvar"):
        before = run(db, "vareg", "vareg_human", model="logistic").set_index("category")
    assert "each category is predicted without its own slots" in caplog.text
    assert list(before.index) == column(
        db, "SELECT category FROM category_totals WHERE source = 'vareg' ORDER BY 1"
    )
    assert "previous_form" in before
    assert_distributions(before)
    rewrite_answers(db, "vareg_human", "category = ?", [category])
    changed = (run(db, "vareg", "vareg_human", model="logistic").set_index("category") != before).any(axis=1)
    assert list(changed.index[~changed]) == [category]


def test_without_documents_slots_are_held_out_and_it_says_so(db, caplog):
    db._session.keep_open().execute("UPDATE slot_records SET document = NULL WHERE source = 'vareg_human'")
    with caplog.at_level(logging.INFO, "refvar"):
        before = run(db, "vareg_human", "vareg_human", model="logistic").set_index("slot")
    assert "single slots are held out" in caplog.text
    rewrite_answers(db, "vareg_human", "slot = '10_1'", [])
    changed = (run(db, "vareg_human", "vareg_human", model="logistic").set_index("slot") != before).any(
        axis=1
    )
    assert not changed["10_1"] and changed.mean() > 0.8


@pytest.fixture(scope="module")
def two_wordings(tmp_path_factory):
    """The same texts and answers twice, with other original wordings."""
    folder = tmp_path_factory.mktemp("texts")
    with refvar.connect(":memory:") as database:
        names = load_texts(database, folder, "names", [("name", "Ada Quill")] * 5)
        others = [("description", "the very old walker who said"), ("pronoun", "she"), ("name", "Bo")]
        mixed = load_texts(database, folder, "mixed", [*others, *others[:2]])
        database.add_features("telling", "previous_form AS before, length(original_text) > 4 AS long, genre")
        yield database, names, mixed


@pytest.mark.parametrize("model", MODELS)
def test_blind_predictions_ignore_every_original_wording(two_wordings, model):
    database, names, mixed = two_wordings
    for side in (0, 1):
        for features in (None, "telling"):
            first, second = (
                run(database, sources[side], sources[1], features, blind=True, model=model)
                for sources in (names, mixed)
            )
            pd.testing.assert_frame_equal(first, second, check_exact=True)
    if model in ("best", "logistic"):
        first, second = (run(database, corpus, people, model=model) for corpus, people in (names, mixed))
        assert not first.equals(second)


@pytest.mark.parametrize("gap", [0, 2, 3])
def test_seen_cues_do_not_show_that_an_original_was_empty(empty_db, tmp_path, gap):
    overt = [("name", "Ada Quill")] * 5
    first = load_texts(empty_db, tmp_path, "overt", overt)
    second = load_texts(empty_db, tmp_path, "dropped", [*overt[:gap], ("empty", "_"), *overt[gap + 1 :]])
    for sources in zip(first, second, strict=True):
        whole, fewer = (
            items.cues.filter(regex="^(seen|blind)_").set_index(items.keys["id"])
            for items in (read_items(empty_db._session.keep_open(), source, None) for source in sources)
        )
        assert len(fewer) == len(whole) - 4
        pd.testing.assert_frame_equal(whole.loc[fewer.index].astype(object), fewer.astype(object))


def test_blind_predictions_ignore_the_corpus_and_paragraphs_that_were_not_shown(full_db):
    keep_few_documents(full_db)
    before = run(full_db, "wsj_human", "wsj_human", blind=True)
    store = full_db._session.keep_open()
    store.execute("UPDATE stored_tallies SET n = n + 100 WHERE source = 'wsj' AND fine_form = 'name'")
    store.execute("UPDATE mention_records SET fine_form = 'name', text = 'x'")
    store.execute(
        "UPDATE slot_records SET fine_form = 'name', text = 'x', referent = 'x', word_distance = gap_number,"
        " previous_form = if(previous_form = 'first_mention', previous_form, 'name'), paragraph_recency = 'same'"
    )
    pd.testing.assert_frame_equal(
        run(full_db, "wsj_human", "wsj_human", blind=True), before, check_exact=True
    )


@pytest.fixture(scope="module")
def with_inventories(tallies_file, tmp_path_factory):
    with refvar.connect(shutil.copy(tallies_file, tmp_path_factory.mktemp("database"))) as database:
        for inventory in ("two", "five"):
            database.add_features(inventory, "grammatical_role, word_distance > 10 AS far", forms=inventory)
        yield database


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("inventory", "forms"),
    [
        ("two", ["non_pronoun", "pronoun"]),
        ("five", ["demonstrative", "description", "empty", "name", "pronoun"]),
    ],
)
def test_a_feature_set_gives_its_own_forms_and_categories(with_inventories, model, inventory, forms):
    slots = run(with_inventories, "vareg_human", "wsj_human", inventory, model=model)
    assert len(slots) == value(
        with_inventories, f"SELECT count(*) FROM features_{inventory}.slots WHERE source = 'vareg_human'"
    )
    assert_distributions(slots, forms)
    categories = run(with_inventories, "wsj", "vareg_human", inventory, model=model)
    assert list(categories.columns) == ["category", "grammatical_role", "far", *forms]
    assert_distributions(categories, forms)


def test_a_corpus_with_unknown_features_is_predicted_from_those_it_has(db):
    roles = ["subject", "object", "possessive", "unknown"]
    add_corpus(
        db,
        "bare",
        [{"mention": role, "document": "d", "label": "name", "grammatical_role": role} for role in roles]
        + [{"mention": "left out", "document": "d", "label": "other", "grammatical_role": "subject"}],
    )
    predicted = run(db, "bare", "wsj_human", blind=True).set_index("mention")
    assert sorted(predicted.index) == sorted(roles)
    assert_distributions(predicted)
    assert predicted["pronoun"].idxmax() == "possessive" and predicted["pronoun"].idxmin() == "object"
    with pytest.raises(RefvarError, match="bare has no paragraphs"):
        run(db, "bare", "wsj_human", model="paragraph_status")


def test_slots_that_the_llm_lacks_are_counted_and_predicted_without_it(db, caplog):
    helped = run(db, "wsj_human", "wsj_human", model="logistic", using="wsj_gpt4").set_index("slot")
    assert "wsj_gpt4 lacks answers for 2 of the 414 slots of wsj_human" in caplog.text
    alone = run(db, "wsj_human", "wsj_human", model="logistic").set_index("slot")
    lacking = set(helped.index) - set(column(db, "SELECT slot FROM slots WHERE source = 'wsj_gpt4'"))
    assert set(helped.index[np.isclose(helped, alone, rtol=0, atol=1e-12).all(axis=1)]) == lacking


@pytest.mark.parametrize(
    ("source", "learn_from", "options", "message"),
    [
        ("nothing", "wsj_human", {}, "no source named 'nothing'"),
        ("wsj_human", "wsj", {}, "needs an experiment"),
        ("wsj_human", "wsj_human", {"model": "oracle"}, "Unknown model"),
        ("wsj_human", "wsj_human", {"seed": -1}, "at least 0"),
        ("wsj_human", "wsj_gpt4", {"using": "wsj_human"}, "takes an LLM's answers"),
        ("wsj_human", "wsj_gpt4", {"using": "wsj_gpt4"}, "cannot be both"),
        ("wsj_human", "wsj_human", {"using": "wsj_gpt4", "model": "naive_bayes"}, "has no use for"),
        ("vareg_human", "wsj_human", {"using": "wsj_gpt4"}, "answers for no slot of vareg_human"),
        ("wsj_human", "vareg_human", {"using": "wsj_gpt4"}, "answers for no slot of vareg_human"),
        ("wsj_human", "wsj_human", {"blind": True, "model": "paragraph_status"}, "no text in which"),
    ],
)
def test_refuses_what_it_cannot_do(db, source, learn_from, options, message):
    with pytest.raises(RefvarError, match=message):
        run(db, source, learn_from, **options)


def test_one_document_cannot_be_predicted_from_itself(empty_db):
    with loading(empty_db._session.keep_open(create=True), Source("pilot", "human")) as load:
        load.add("slot_records", [{"slot": slot, "document": "d", "animacy": "human"} for slot in "ab"])
        load.add("response_records", [{"slot": slot, "label": "name"} for slot in "ab"])
    with pytest.raises(RefvarError, match="Nothing is left of pilot"):
        run(empty_db, "pilot", "pilot")


def test_paragraph_status_names_a_referent_that_is_new_in_its_paragraph(db):
    predicted = run(db, "vareg_human", "vareg_human", model="paragraph_status").set_index("slot")
    slots = db.sql("SELECT slot, paragraph_recency FROM slots WHERE source = 'vareg_human'").set_index("slot")
    expected = np.where(slots["paragraph_recency"] == "same", "pronoun", "name")
    assert list(predicted.loc[slots.index].idxmax(axis=1)) == list(expected)
    assert predicted.max(axis=1).min() > 0.9999


def test_the_learners_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    codes, counts = random.integers(3, size=(40, 2)), random.integers(1, 9, size=(40, 3))
    repeated = np.repeat(np.arange(40), counts.sum(axis=1))
    answers = np.repeat(np.tile(np.arange(3), 40), counts.ravel())
    labels = pd.DataFrame(codes, columns=["one", "other"]).astype(str)
    bayes = CategoricalNB(alpha=1e-6).fit(codes[repeated], answers)
    ours = naive_bayes.MODEL.fit(Training(labels, counts, np.zeros(40), FORMS, 0))(labels)
    np.testing.assert_allclose(ours, bayes.predict_proba(codes), atol=1e-5)
    cues = Design(labels).matrix
    logistic = LogisticRegression(C=1 / 20, tol=1e-9).fit(cues[repeated], answers)
    ours = Regression(cues, counts.astype(float)).fit(20).predict(cues)
    np.testing.assert_allclose(ours, logistic.predict_proba(cues), atol=1e-4)


def test_a_referent_that_is_never_named_gets_a_description_in_place_of_a_name(db):
    def corpus(name, label):
        rows = [{"entity": "cat", "label": label}, {"entity": "ada", "label": "name"}]
        shared = {"document": "d", "grammatical_role": "subject"}
        add_corpus(db, name, [shared | row | {"mention": row["entity"]} for row in rows])
        return db.predict(name, "wsj_human", blind=True).set_index("mention")

    named, nameless = corpus("named", "name"), corpus("nameless", "description")
    description, name, pronoun = named.loc["cat"]
    np.testing.assert_allclose(nameless.loc["cat"], [description + name, 0, pronoun], atol=1e-5)
    pd.testing.assert_series_equal(nameless.loc["ada"], named.loc["ada"])
    assert "which referents have a name" in nameless.attrs["saw"] and name > 0.1
    for options in ({"name_any": True}, {"model": "naive_bayes"}):
        one, other = (
            db.predict(source, "wsj_human", blind=True, **options) for source in ("named", "nameless")
        )
        pd.testing.assert_frame_equal(one, other)


def test_a_texts_topic_has_a_name(full_db):
    usual, any_name = (full_db.predict("vareg", "wsj_human", name_any=switch) for switch in (False, True))
    pd.testing.assert_frame_equal(usual, any_name)
    rows = [("a", "Ada", "name"), ("b", "The Old Mill", "description"), ("c", "a cat", "description")]
    table = pd.DataFrame(rows, columns=["entity", "text", "form"])
    full_db.load(
        table.assign(mention=table["entity"], document="d", sentence=[1, 2, 3], title="The old mill"), "mine"
    )
    assert (full_db.predict("mine", "wsj_human")["name"] > 0.01).tolist() == [True, True, False]


def test_a_referent_type_that_only_repeats_animacy_is_no_cue(db):
    assert read_items(db._session.keep_open(), "vareg_human").cues["seen_referent_type"].isna().all()
    assert read_items(db._session.keep_open(), "wsj_human").cues["seen_referent_type"].nunique() == 4


@pytest.mark.parametrize("source", ["vareg", "vareg_human"])
def test_batches_change_no_prediction(full_db, monkeypatch, source):
    full_db._session.keep_open().execute(
        "DELETE FROM response_records WHERE source = 'wsj_human' AND hash(slot) % 2 = 0"
    )
    whole = run(full_db, source, "wsj_human")
    monkeypatch.setattr(cue_reading, "BATCH_ROWS", 200)
    pd.testing.assert_frame_equal(run(full_db, source, "wsj_human"), whole)


@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_long_table_is_answers_in_pieces_that_join_up(cli, tallies_file, monkeypatch, format):
    command = ("predict", "wsj_human", "--saved", "bundled", "--db", tallies_file, "--format", format)
    whole = cli(*command)[1]
    monkeypatch.setattr(formats, "PIECE_ROWS", 138)
    assert cli(*command)[1] == whole and whole.count("not held out") == 414

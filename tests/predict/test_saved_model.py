import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import refvar
from gapped_texts import FORMS, load_texts
from helpers import add_corpus, column, rows
from refvar import InputError, Predictor, RefvarError
from refvar.compare.counts import slot_counts
from refvar.predict.gapped_text import GappedText, cues_of
from refvar.predictor import BUNDLED

TEXT = (
    "___ was born by the sea. ___ mother kept a school, and a clockmaker hired ___ in 1830. Later ___ left."
)
KNOWN = {"subject": "Ada Quill", "roles": ["subject", "possessive", "object", "subject"], "animacy": "human"}
WORDINGS = {"name": "Ada", "description": "the inventor", "pronoun": "she"}
NAMES = [("name", "Ada Quill")] * 5


@pytest.fixture(scope="module")
def bundled():
    return Predictor.bundled()


def test_the_bundled_model_is_what_its_script_fits(full_db, bundled):
    fitted = full_db.fit(["wsj_human", "vareg_human"], blind=True)
    pd.testing.assert_frame_equal(fitted.scores, bundled.scores, atol=1e-5)
    pd.testing.assert_frame_equal(fitted.sources, bundled.sources, atol=1e-5)
    pd.testing.assert_frame_equal(fitted.predict(TEXT, **KNOWN), bundled.predict(TEXT, **KNOWN), atol=1e-5)


def test_the_bundled_model_holds_no_wording(full_db):
    held = BUNDLED.read_text()
    wordings = column(full_db, "SELECT DISTINCT text FROM slot_records WHERE text LIKE '% %'")
    assert len(wordings) > 100 and [wording for wording in wordings if wording in held] == []


@pytest.mark.parametrize("source", ["wsj_human", "vareg_human"])
def test_a_text_gets_the_same_prediction_as_its_loaded_slots(full_db, bundled, source):
    loaded = full_db.predict(source, saved=bundled).set_index("slot")
    texts = (
        "SELECT document, text, if(helper IS NULL, NULL, subject) FROM gapped_text_records WHERE source = ?"
    )
    gaps = "SELECT slot, grammatical_role, animacy FROM slot_records"
    gaps += " WHERE source = ? AND document = ? ORDER BY start_char"
    compared = 0
    for document, text, subject in rows(full_db, texts, [source]):
        ids, roles, animacy = zip(*rows(full_db, gaps, [source, document]), strict=True)
        if text.count("___") < len(ids):
            # One published WSJ slot has no gap in its text.
            loaded = loaded.drop(list(ids), errors="ignore")
            continue
        direct = bundled.predict(text, subject, roles=roles, animacy=animacy[0], has_name=True).set_axis(ids)
        kept = direct.index.intersection(loaded.index)
        np.testing.assert_allclose(direct.loc[kept], loaded.loc[kept], atol=1e-12)
        compared += len(kept)
    assert compared == len(loaded) > 400


def test_the_stated_score_on_an_unseen_experiment_is_the_real_one(full_db, bundled, caplog):
    predicted = full_db.predict("wsj_human", saved=full_db.fit("vareg_human", blind=True))
    people = slot_counts(full_db._session.keep_open(), "wsj_human")
    score = refvar.jsd(predicted.set_index("slot").loc[people.keys["slot"], FORMS], people.p).mean()
    assert score == pytest.approx(bundled.sources["unseen_jsd"][0], abs=1e-4)
    assert "flatters" not in caplog.text and "not held out" not in predicted.attrs["saw"]


@pytest.mark.parametrize("source", ["wsj_human", "vareg"])
def test_predicting_the_training_texts_says_so(db, caplog, source):
    assert "these texts not held out" in db.predict(source, saved="bundled").attrs["saw"]
    assert "flatters a score" in caplog.text


def test_the_commands_and_a_loaded_file_agree_with_the_fitted_model(cli, tmp_path):
    with refvar.connect(tmp_path / "refvar.duckdb") as database:
        database._session.keep_open(create=True)
        corpus, one = load_texts(database, tmp_path, "one", NAMES)
        _, two = load_texts(database, tmp_path, "two", [("pronoun", "she"), *NAMES[1:]])
        fitted = database.fit([one, two])
        expected = database.predict(corpus, saved=fitted)
    code, printed, _ = cli("fit", "--learn-from", one, two, "--output", "models/m.json")
    assert code == 0 and "held_out_jsd" in printed
    assert cli("predict", corpus, "--saved", "models/m.json", "--output", "p.parquet")[0] == 0
    pd.testing.assert_frame_equal(pd.read_parquet("p.parquet").drop(columns="saw"), expected)
    loaded = Predictor.load("models/m.json")
    pd.testing.assert_frame_equal(
        loaded.predict(TEXT, **KNOWN), fitted.predict(TEXT, **KNOWN), check_exact=True
    )
    # The two share their texts, so neither is unseen by a model of the other.
    assert list(loaded.sources["source"]) == [one, two] and loaded.sources["unseen_jsd"].isna().all()


def test_a_model_that_may_see_originals_has_the_blind_one_for_a_text(empty_db, tmp_path):
    originals = [("description", "the walker"), ("pronoun", "she"), *NAMES[2:]]
    corpus, people = load_texts(empty_db, tmp_path, "one", originals)
    sighted, blind = empty_db.fit(people), empty_db.fit(people, blind=True)
    pd.testing.assert_frame_equal(sighted.predict(TEXT, **KNOWN), blind.predict(TEXT, **KNOWN))
    without_originals = empty_db.predict(corpus, saved=blind)
    pd.testing.assert_frame_equal(empty_db.predict(corpus, saved=sighted, blind=True), without_originals)
    assert not np.allclose(empty_db.predict(corpus, saved=sighted)[FORMS], without_originals[FORMS])


def test_the_text_so_far_gets_a_model_of_its_own(bundled):
    so_far = bundled.predict(TEXT, **KNOWN, so_far=True)
    for gaps in range(1, 5):
        opening = "___".join(TEXT.split("___")[:gaps]) + "___"
        last = bundled.predict(opening, **KNOWN | {"roles": KNOWN["roles"][:gaps]}).iloc[-1]
        np.testing.assert_allclose(last, so_far.iloc[gaps - 1], atol=1e-12)
    assert not np.allclose(so_far, bundled.predict(TEXT, **KNOWN))
    assert all("seen_word_after" not in one.regression.terms for one in bundled._model.variants[4:])


def test_it_predicts_what_is_known_of_reference(bundled):
    assert list(bundled.predict(TEXT, **KNOWN).idxmax(axis=1)[:2]) == ["name", "pronoun"]
    assert bundled.predict(TEXT)["pronoun"].idxmin() == 0


def test_a_text_as_typed_gives_the_same(bundled):
    text = TEXT.replace(" Later", "\n\nLater")
    typed = {
        "subject": " Ada Quill (she/her)",
        "roles": pd.Series(KNOWN["roles"]).str.title(),
        "animacy": "HUMAN",
    }
    as_typed = bundled.predict(text.replace("___", "______").replace("\n", "\r\n"), **typed)
    pd.testing.assert_frame_equal(as_typed, bundled.predict(text, **KNOWN))
    assert len(bundled.predict("___ said '); DROP TABLE x; -- $blind \0 to ___.", "O'Neil")) == 2


def test_a_subject_with_no_name_is_never_given_one(bundled, caplog):
    named = bundled.predict(TEXT, "the old sailor", has_name=True)
    assert "name" not in caplog.text
    nameless = bundled.predict(TEXT, "the old sailor")
    assert "does not look like a name" in caplog.text
    assert (nameless["name"] == 0).all() and (named["name"] > 0).all()
    np.testing.assert_allclose(nameless["pronoun"], named["pronoun"])
    assert (bundled.predict(TEXT, "Ada", has_name=False)["name"] == 0).all()


@pytest.mark.parametrize(
    ("text", "known", "warning"),
    [
        (TEXT, KNOWN, None),
        ("___ sang. Then ___ danced, laughed, slept.", {}, None),
        (
            "___ wurde am Meer geboren. Später baute ___ eine Maschine, die ganz allein zählen konnte.",
            {},
            "not look like English",
        ),
        ("___ 出生在海边。后来 ___ 造了一台机器。", {}, "not look like English"),
        (TEXT, {"roles": "oblique"}, "not learnt the role oblique, which counts as unknown. It knows object"),
        (TEXT, {"animacy": "animal"}, "not learnt the animacy animal"),
        ("Ada Quill was born by the sea. ___", {"subject": "Ada Quill"}, "outside a gap"),
    ],
)
def test_says_what_is_outside_its_knowledge(bundled, caplog, text, known, warning):
    predicted = bundled.predict(text, **known)
    assert warning in caplog.text if warning else caplog.text == ""
    if "not learnt" in (warning or ""):
        pd.testing.assert_frame_equal(predicted, bundled.predict(text))


def test_a_source_in_another_language_is_warned_of(full_db, caplog):
    full_db._session.keep_open().execute(
        "UPDATE sentence_records SET text = 'Später baute sie eine Maschine.'"
    )
    full_db.predict("vareg", saved="bundled")
    full_db.predict("vareg", "wsj_human", model="naive_bayes")
    assert caplog.text.count("vareg does not look like English") == 2


def test_samples_vary_with_the_seed(bundled):
    text = "___ came. " * 600
    drawn = bundled.sample(text, seed=1)
    assert drawn == bundled.sample(text, seed=1) != bundled.sample(text, seed=2) and drawn.text is None
    assert drawn.forms[0] == "name" and set(drawn.forms) == set(FORMS)


@pytest.mark.parametrize(
    ("roles", "pronoun", "expected"),
    [(None, "hun", "Ada sang. Then hun left."), ("subject", "", "Ada sang. Then left.")],
)
def test_a_pronoun_without_cases_is_written_as_given(bundled, roles, pronoun, expected):
    wordings = WORDINGS | {"pronoun": pronoun}
    drawn = {
        bundled.sample("___ sang. Then ___ left.", roles=roles, wordings=wordings, seed=seed).text
        for seed in range(20)
    }
    assert expected in drawn


@pytest.mark.parametrize(
    ("forms", "wordings", "has_name"),
    [
        ("name, other = pronoun + description", {"name": "Ada", "other": "the woman"}, True),
        ("pronoun, name", {"pronoun": "she"}, False),
        (
            "pronoun, name, demonstrative",
            {"pronoun": "she", "name": "Ada", "demonstrative": "that one"},
            True,
        ),
    ],
)
def test_sample_keeps_to_a_models_own_forms(db, forms, wordings, has_name):
    db.add_features("own", forms=forms)
    model = db.fit("vareg_human", blind=True, features="own")
    drawn = [
        model.sample(TEXT, **KNOWN, wordings=wordings, has_name=has_name, seed=seed) for seed in range(150)
    ]
    assert {form for one in drawn for form in one.forms} == set(wordings)


def test_without_roles_a_pronoun_goes_only_where_its_case_is_plain(bundled, caplog):
    text = "___ was born. ___'s notes are read. Critics praised ___. Then ___ left."
    wordings = {"name": "Ada", "description": "Ada", "pronoun": "she"}
    assert {bundled.sample(text, wordings=wordings, seed=seed).text for seed in range(150)} == {
        f"Ada was born. Ada's notes are read. Critics praised {praised}. Then {left} left."
        for praised in ("Ada", "her")
        for left in ("Ada", "she")
    }
    assert "Give each gap's role" in caplog.text
    so_far = {
        bundled.sample("___ came. In 1833, ___", wordings=wordings, seed=seed).text for seed in range(30)
    }
    assert so_far == {"Ada came. In 1833, Ada", "Ada came. In 1833, she"}


def test_sample_is_realise_with_one_referent(bundled):
    template = TEXT.replace("___", "{{ada:{}}}").format(*KNOWN["roles"])
    for seed in range(10):
        done = bundled.realise(template, {"ada": WORDINGS}, seed=seed)
        assert bundled.sample(TEXT, roles=KNOWN["roles"], animacy="human", wordings=WORDINGS, seed=seed) == (
            list(done.gaps["form"]),
            done.text,
        )


def test_gaps_are_filled_in_their_case_and_with_capitals(bundled):
    written = {
        "name": ["Ada", "Ada's", "Ada", "Ada"],
        "description": ["The inventor", "The inventor's", "the inventor", "the inventor"],
        "pronoun": ["She", "Her", "her", "she"],
    }
    samples = [bundled.sample(TEXT, **KNOWN, wordings=WORDINGS, seed=seed) for seed in range(30)]
    for forms, text in samples:
        assert text == TEXT.replace("___", "{}").format(
            *(written[form][gap] for gap, form in enumerate(forms))
        )
    assert {form for sample in samples for form in sample.forms} == set(FORMS)


@pytest.mark.parametrize(
    ("text", "role", "wording", "filled"),
    [
        ('He said, "___ left."', "subject", "the cook", 'He said, "The cook left."'),
        ("A title\n\n___ left.", "subject", "the cook", "A title\n\nThe cook left."),
        ("He met Dr. ___ there.", "object", "de Vries", "He met Dr. de Vries there."),
        ('"Why?" ___ asked.', "subject", "the cook", '"Why?" the cook asked.'),
        ('He said: "___ left."', "subject", "the cook", 'He said: "The cook left."'),
        ("We like ___'s book.", "possessive", "her", "We like her book."),
        ("He came. ___ left.", "subject", "", "He came. Left."),
        ("___ broke.", "subject", "iPhones", "iPhones broke."),
        ("___ Hund", "possessive", "ihr", "Ihr Hund"),
    ],
)
def test_capitals_go_only_where_a_sentence_starts(bundled, text, role, wording, filled):
    assert bundled.sample(text, roles=role, wordings={form: {role: wording} for form in FORMS}).text == filled


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("No gap.", {}, "has 0 gaps"),
        ([TEXT], {}, "one text as a string"),
        ("___ " * 2001, {}, "needs 1 to 2,000"),
        ("___" + "a" * 200_000, {}, "may have 200,000 characters"),
        (TEXT, {"roles": ["subject"]}, "4 gaps, and roles has 1"),
        (TEXT, {"roles": [0, 1, 2, 3]}, "A role must be a string"),
        (TEXT, {"animacy": True}, "animacy must be a string"),
        (TEXT, KNOWN | {"wordings": WORDINGS | {"name": None}}, "none for a gap"),
        (TEXT, {"seed": -1}, "at least 0"),
        (TEXT, {"wordings": {"name": "Ada"}}, "words for each of description, name, pronoun"),
        (TEXT, KNOWN | {"wordings": WORDINGS | {"pronoun": "sie"}}, "Cannot tell the .* of 'sie'"),
        (TEXT, KNOWN | {"wordings": WORDINGS | {"name": {"subject": "Ada"}}}, "none for a gap whose role"),
    ],
    ids=range(12),
)
def test_refuses_a_text_that_it_cannot_use(bundled, text, options, message):
    with pytest.raises(RefvarError, match=message):
        bundled.sample(text, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:5000], "not whole JSON"),
        (lambda text: "", "not whole JSON"),
        (lambda text: "[1]", "no model from `refvar fit`"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "from a newer refvar"),
        (lambda text: text.replace("0.1", "0.2", 1), "damaged, or was edited"),
        (lambda text: text.replace('"forms"', '"farms"'), "damaged, or was edited"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, change, message):
    (tmp_path / "m.json").write_text(change(BUNDLED.read_text()))
    with pytest.raises(InputError, match=message):
        Predictor.load(tmp_path / "m.json")


def test_a_pickle_is_refused_and_a_reformatted_file_is_not(tmp_path, bundled):
    (tmp_path / "m.json").write_bytes(pickle.dumps(bundled))
    with pytest.raises(InputError, match="no model from"):
        Predictor.load(tmp_path / "m.json")
    (tmp_path / "m.json").write_text(json.dumps(json.loads(BUNDLED.read_text()), sort_keys=True), "utf-8-sig")
    np.testing.assert_allclose(Predictor.load(tmp_path / "m.json").predict(TEXT), bundled.predict(TEXT))


def test_threads_do_not_mix_their_texts(bundled):
    texts = ["___ came. " * gaps for gaps in range(1, 25)]
    with ThreadPoolExecutor(4) as pool:
        assert list(map(len, pool.map(bundled.predict, texts))) == list(range(1, 25))


def test_a_model_is_used_only_under_its_own_forms_and_features(db):
    db.add_features("two", "grammatical_role", forms="two")
    db.add_features("own", "genre = 'news' AS is_news")
    db.add_features("other", "genre = 'wiki' AS is_news")
    with pytest.raises(
        RefvarError, match="predicts its own description, name, pronoun, not non_pronoun, pronoun"
    ):
        db.predict("wsj_human", saved="bundled", features="two")
    model = db.fit("vareg_human", blind=True, features="own")
    assert len(db.predict("wsj_human", saved=model, features="own")) == 414
    with pytest.raises(RefvarError, match="its own definitions of is_news"):
        db.predict("wsj_human", saved=model, features="other")


def test_a_corpus_with_nothing_known_gets_the_pooled_model(db):
    add_corpus(db, "bare", [{"mention": "m", "label": "name"}])
    assert db.predict("bare", saved="bundled")[FORMS].sum(axis=None) == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict wsj_human", "either --learn-from"),
        ("predict wsj_human --learn-from wsj_human --saved bundled", "either --learn-from"),
        ("predict wsj_human --saved missing.json", "missing.json: cannot be read"),
        ("predict wsj_human --saved bundled --using wsj_gpt4", "fitted already"),
        ("predict wsj_human --saved bundled --language-model x", "fitted without a language model"),
        ("fit --learn-from wsj --output m.json", "needs an experiment"),
        ("fit --learn-from wsj_human --output m.pkl", "ends in .json"),
    ],
)
def test_the_commands_refuse_what_they_cannot_do(cli, tallies_file, arguments, message):
    code, _, error = cli(*arguments.split(), "--db", tallies_file)
    assert code == 1 and message in error


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("___ lived in the U.S. ___ sang.", "___ lived in the US. ___ sang."),
        ("___ saw the U.S. Navy and ___ sang.", "___ saw the US Navy and ___ sang."),
        ("___ left on Dec. 10 and ___ sang.", "___ left on Dec 10 and ___ sang."),
        ("___ left in 1815 . in 1833 , ___ sang .", "___ left in 1815. In 1833, ___ sang."),
        ("___ left.\n \n___ sang.", "___ left.\n\n___ sang."),
    ],
)
def test_breaks_are_read_as_a_reader_would(text, plain):
    found, expected = (cues_of([GappedText.of(one, None, None, None)], None) for one in (text, plain))
    for cue in ("seen_recency", "seen_sentences_between", "seen_paragraph"):
        assert found[cue][1] == expected[cue][1]


@pytest.mark.parametrize("subject", ["Apollo 12", "Ada Lovelace (mathematician)", float("nan")])
def test_these_subjects_may_be_named(bundled, subject):
    assert bundled.predict(TEXT, subject)["name"][0] > 0.5


def test_the_form_that_holds_the_names_is_found_under_any_label(db):
    db.add_features("renamed", forms="proper = name, description, pronoun")
    db.add_features("merged", forms="name = name + description, pronoun")
    renamed, merged = (db.fit("vareg_human", blind=True, features=name) for name in ("renamed", "merged"))
    assert (renamed.predict(TEXT, has_name=False)["proper"] == 0).all()
    pd.testing.assert_frame_equal(merged.predict(TEXT, has_name=False), merged.predict(TEXT))


def own_experiment(database, **columns):
    """Simulated: the condition alone decides the form."""
    slots = np.repeat(np.arange(40), 5)
    answers = pd.DataFrame({"slot": slots, "form": np.where(slots % 2, "pronoun", "name")})
    database.load(answers.assign(**{name: make(slots) for name, make in columns.items()}), "mine")


def test_a_feature_of_your_own_is_used_without_an_original(empty_db, caplog):
    own_experiment(empty_db, cond=lambda slots: slots % 2, grammatical_role=lambda _: "subject")
    empty_db.add_features("own", "cond")
    model = empty_db.fit("mine", features="own")
    predicted = empty_db.predict("mine", saved=model, features="own")
    assert list(predicted["pronoun"] > 0.5) == list(predicted["slot"].astype(int) % 2 == 1)
    model.predict(TEXT, roles="object")
    assert "not learnt the role object" in caplog.text and "fitted with cond" in caplog.text


def test_an_experiment_with_nothing_to_learn_from_is_refused(empty_db):
    own_experiment(empty_db)
    with pytest.raises(RefvarError, match="no known feature or text"):
        empty_db.fit("mine")

"""With two small real models, which the first run downloads from Hugging Face."""

import json
import sys
from functools import cache
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from gapped_texts import FORMS, load_texts
from helpers import value
from refvar import Predictor, RefvarError
from refvar.predict.language import network, scores
from refvar.predict.language.passage import Passage
from refvar.predict.language.scores import LanguageModel
from refvar.predict.passages import passages_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("transformers"), reason="needs the lm extra"),
]

MASKED, CAUSAL = "distilbert/distilbert-base-uncased", "distilbert/distilgpt2"
NAMES = [("name", "Ada Quill")] * 5
OTHERS = [("description", "the very old walker"), ("pronoun", "she"), ("name", "Bo"), *NAMES[3:]]
loaded = cache(LanguageModel)


def passage(text, subject=""):
    return Passage(tuple(text.split("___")), subject)


@pytest.mark.parametrize("name", [MASKED, CAUSAL])
def test_the_measures_are_those_of_the_models_own_probabilities(name):
    import torch
    import transformers

    before, after = "Mary came home and then", " ate."
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    if name == MASKED:
        tokens = tokenizer(f"{before} {tokenizer.mask_token}{after}", return_tensors="pt")["input_ids"]
        model, place = transformers.AutoModelForMaskedLM.from_pretrained(name), -4
    else:
        tokens = tokenizer(tokenizer.bos_token + before, return_tensors="pt")["input_ids"]
        model, place = transformers.AutoModelForCausalLM.from_pretrained(name), -1
    with torch.no_grad():
        p = model(tokens).logits[0, place].softmax(-1).numpy().astype(float)
    hers = [
        tokenizer.decode([token]).strip().lower() in ("she", "her", "hers", "herself")
        for token in range(len(p))
    ]
    longer = passage("A much longer text about ___ makes the batch need padding for the short one.")
    [[pronoun, _, _, entropy]], _ = loaded(name).measures(
        [Passage((before + " ", after), "", "she/her"), longer]
    )
    assert pronoun == pytest.approx(p[hers].sum(), abs=1e-4) and pronoun > 0.01
    assert entropy == pytest.approx(-(p * np.log(p + 1e-30)).sum(), abs=1e-3)


@pytest.mark.parametrize("name", [MASKED, CAUSAL])
def test_every_gap_of_a_text_longer_than_the_window_is_read_in_its_place(name):
    pair = "Tom washed the car and then ___ went home. It was one of ___ best days of the year. "
    [measures] = loaded(name).measures([passage(pair + "Rain fell. " * 400 + pair, "Tom")])
    pronoun, _, determiner, _ = measures.T
    assert len(measures) == 4
    assert (pronoun[::2] > determiner[::2]).all() and (determiner[1::2] > determiner[::2]).all()


def test_a_causal_model_reads_nothing_after_the_gap():
    one, two = loaded(CAUSAL).measures(
        [passage("Then ___ left."), passage("Then ___ mother <|endoftext|> ___.")]
    )
    np.testing.assert_allclose(one[0], two[0], atol=1e-4)


def test_a_mask_token_in_the_text_is_text():
    masked, spelt = loaded(MASKED).measures([passage("[MASK] met ___."), passage("[ MASK ] met ___.")])
    np.testing.assert_allclose(masked, spelt, atol=1e-5)


def test_a_second_run_loads_no_model(monkeypatch):
    texts = [passage("Once more ___ sang.")]
    [first] = loaded(MASKED).measures(texts)
    monkeypatch.setattr(scores, "Network", None)
    np.testing.assert_array_equal(LanguageModel(MASKED).measures(texts)[0], first)
    with pytest.raises(TypeError):
        LanguageModel(CAUSAL).measures(texts)


def test_no_original_wording_reaches_the_model(empty_db, tmp_path):
    names, others = (
        load_texts(empty_db, tmp_path, "names", NAMES),
        load_texts(empty_db, tmp_path, "others", OTHERS),
    )
    for one, other in zip(names, others, strict=True):
        passages = passages_of(empty_db._session.keep_open(), one)
        assert passages == passages_of(empty_db._session.keep_open(), other)
        assert sum(len(gaps) for _, gaps in passages) == 20 and "Ada" not in repr(passages)
    first, second = (
        empty_db.predict(*sources, blind=True, language_model=MASKED) for sources in (names, others)
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    assert not np.allclose(first[FORMS], empty_db.predict(*names, blind=True)[FORMS])
    assert MASKED in first.attrs["saw"]


@pytest.mark.parametrize("name", [MASKED, CAUSAL])
def test_a_saved_model_reads_a_text_as_it_reads_its_slots(empty_db, tmp_path, name):
    _, people = load_texts(empty_db, tmp_path, "names", NAMES)
    empty_db.fit(people, blind=True, language_model=name).save(tmp_path / "m.json")
    model = Predictor.load(tmp_path / "m.json")
    text = value(empty_db, "SELECT text FROM gapped_text_records WHERE document = 't1'")
    direct = model.predict(
        text, roles=["subject", "subject", "object", "subject", "subject"], animacy="human"
    )
    slots = empty_db.predict(people, saved=model)
    np.testing.assert_allclose(direct, slots[slots["slot"].str.startswith("t1_")][FORMS], atol=1e-9)
    for variant in model._model.variants:
        may_read = "text after" if name == MASKED else "text before"
        assert ("lm_entropy" in variant.regression.terms) == (may_read in variant.given)
    another = Predictor.load(tmp_path / "m.json", language_model=CAUSAL if name == MASKED else MASKED)
    with pytest.raises(RefvarError, match="gives other probabilities"):
        another.predict(text)


def test_a_folder_gives_what_its_name_gives(tmp_path):
    reader = loaded(MASKED)._network
    reader._model.save_pretrained(tmp_path)
    reader._tokenizer.save_pretrained(tmp_path)
    np.testing.assert_allclose(LanguageModel(tmp_path).fingerprint(), loaded(MASKED).fingerprint(), atol=1e-4)


@pytest.mark.parametrize(
    ("config", "is_masked"),
    [
        ({"model_type": "roberta"}, True),
        ({"model_type": "bert", "architectures": None}, True),
        ({"model_type": "bert", "is_decoder": True}, False),
        ({"model_type": "gpt2"}, False),
    ],
)
def test_a_config_without_architectures_goes_by_its_model_type(tmp_path, config, is_masked):
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert LanguageModel(tmp_path).files.is_masked == is_masked


def test_a_models_own_code_is_never_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    config = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(RefvarError, match="code of its own is never run"):
        LanguageModel(tmp_path).fingerprint()
    assert not (tmp_path / "ran").exists()


def test_a_model_that_predicts_no_words_is_refused(tmp_path):
    reader = loaded(MASKED)._network
    reader._model.base_model.save_pretrained(tmp_path)
    reader._tokenizer.save_pretrained(tmp_path)
    with pytest.raises(RefvarError, match=r"Cannot load the language model|is no masked or causal"):
        network.Network(LanguageModel(tmp_path).files)


@pytest.mark.parametrize("package", ["huggingface_hub", "torch"])
def test_without_the_extra_it_says_how_to_install_it(monkeypatch, tmp_path, package):
    (tmp_path / "config.json").write_text("{}")
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(RefvarError, match=r"pip install '\.\[lm\]'"):
        LanguageModel(tmp_path).fingerprint()


def test_refuses_where_there_is_nothing_to_read(db, tmp_path):
    with pytest.raises(RefvarError, match="wsj_human has no text"):
        db.predict("wsj_human", "wsj_human", language_model=MASKED)
    with pytest.raises(RefvarError, match="no use for a language model"):
        db.predict("wsj_human", "wsj_human", language_model=MASKED, model="naive_bayes")
    with pytest.raises(RefvarError, match="Cannot load the language model"):
        db.fit("wsj_human", language_model=tmp_path / "missing")


def test_a_possessive_marker_is_blanked_with_its_mention(empty_db, tmp_path):
    words = [
        "1 Mary _ PROPN _ _ 2 nsubj _ Entity=(e1-person-1)",
        "2 sold _ VERB _ _ 0 root _ _",
        "3 Mary _ PROPN _ _ 5 nmod:poss _ Entity=(e1-person-1)|SpaceAfter=No",
        "4 's _ PART _ _ 3 case _ _",
        "5 car _ NOUN _ _ 2 obj _ _",
    ]
    lines = ["# global.Entity = eid-etype-head-other", *(word.replace(" ", "\t") for word in words), "", ""]
    (tmp_path / "a.conllu").write_text("\n".join(lines))
    empty_db.load(tmp_path / "a.conllu", "mine")
    [(read, gaps)] = passages_of(empty_db._session.keep_open(), "mine")
    assert read.pieces == ("", " sold ", " car") and sorted(gaps.values()) == [0, 1]

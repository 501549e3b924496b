import pandas as pd
import polars as pl
import pytest

import refvar
from helpers import FORMS, ROOT

BY_RECENCY = pd.read_csv(ROOT / "data/example/predictions.csv", index_col=0)


def as_table(slots):
    return BY_RECENCY.loc[slots["sentence_recency"]].set_index(slots.index)


FUNCTIONS = {
    "table": as_table,
    "array": lambda slots: as_table(slots)[list(FORMS)].to_numpy(),
    "dictionary": lambda slots: {form: as_table(slots)[form] for form in reversed(FORMS)},
    "series": lambda slots: dict(as_table(slots.sample(frac=1, random_state=0)).items()),
    "records": lambda slots: as_table(slots).to_dict("records"),
    "polars": lambda slots: pl.from_pandas(as_table(slots)),
    "sorted": lambda slots: as_table(slots.sort_values("sentence_recency")),
}


@pytest.mark.parametrize("against", ["wsj_human", "vareg"])
def test_a_function_scores_as_its_file_does(db, against):
    file = {"file": ROOT / "data/example/predictions.csv"}
    jsd = db.evaluate(FUNCTIONS | file, against=against, resamples=100).set_index("predictor")["jsd"]
    assert list(jsd[list(FUNCTIONS)]) == pytest.approx([jsd["file"]] * len(FUNCTIONS))


def test_a_function_does_not_get_the_answers(db):
    seen = []
    db.evaluate(lambda slots: seen.append(slots) or as_table(slots), against="wsj_human", resamples=100)
    assert len(seen[0]) == 414 and not {*FORMS, "form", "p"} & set(seen[0])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (
            lambda slot: {"name": 1} if slot["animacy"] == "human" else {},
            "gets all the slots as one DataFrame",
        ),
        (lambda slots: slots["original_form"], "must return a table"),
        (lambda slots: None, "must return a table"),
        (lambda slots: [[0.5, 0.5]] * len(slots), "in the order description, name, pronoun"),
        (lambda slots: as_table(slots)[:9], "returned 9 rows for 414"),
        (lambda slots: as_table(slots) * 2, "row 1 of what it returned"),
    ],
)
def test_a_wrong_function_gets_a_clear_error(db, function, message):
    with pytest.raises(refvar.RefvarError, match=message):
        db.evaluate(function, against="wsj_human", resamples=100)

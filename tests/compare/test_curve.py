"""A size curve rests on how much the answers in a slot differ, which one answer cannot show."""

import pandas as pd
import pytest

import refvar


def answers(varied, lone):
    rows = [(f"varied{slot}", form) for slot in range(varied) for form in ("name", "pronoun") * 3]
    return pd.DataFrame(rows + [(f"lone{slot}", "name") for slot in range(lone)], columns=["slot", "form"])


@pytest.mark.parametrize("varied", [0, 2])
def test_one_answer_a_slot_cannot_show_how_many_are_needed(empty_db, varied):
    empty_db.load(answers(varied, lone=3), "people")
    with pytest.raises(refvar.RefvarError, match=r"One answer a slot .* cannot show how many are needed"):
        empty_db.curve("people")


def test_lone_answers_do_not_flatter_the_curve(empty_db, caplog):
    empty_db.load(answers(4, lone=0), "whole")
    empty_db.load(answers(4, lone=3), "mixed")
    whole = empty_db.curve("whole", [1, 2])
    assert "curve" not in caplog.text
    pd.testing.assert_frame_equal(empty_db.curve("mixed", [1, 2]), whole)
    assert "leaves out 3 of 7 slots" in caplog.text
    # One answer, against an even split of two forms.
    assert whole["jsd"][0] == pytest.approx(refvar.jsd([1, 0], [0.5, 0.5]), abs=1e-3)


def test_few_answers_a_slot_get_a_warning(empty_db, caplog):
    empty_db.load(answers(4, lone=0).drop_duplicates(), "people")
    empty_db.curve("people", [1])
    assert "understates how many are needed" in caplog.text

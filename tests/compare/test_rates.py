import numpy as np
import pandas as pd
import pytest
from stories import story

import refvar


def chains(wordings):
    rows = [
        (f"d{one}", place, "e", text, "name") for one in range(8) for place, text in enumerate(wordings, 1)
    ]
    return pd.DataFrame(rows, columns=["document", "sentence", "entity", "text", "form"])


def test_repeated_names_differ_from_varied_ones(empty_db):
    empty_db.load(chains(["Maria Keller"] * 6), name="same")
    empty_db.load(chains(["Maria Keller", "Keller", "Maria", "Dr Keller", "Mia", "Ms Keller"]), name="varied")
    found = empty_db.compare("same", "varied", rate="repeats_wording")
    assert found["rate"].tolist() == [1, 0, 1] and found["n"].tolist()[:2] == [40, 40]
    assert found["low"][0] < 0.9 and found["p_value"][2] < 0.01


def test_a_column_with_other_values_is_refused(empty_db):
    empty_db.load(story(), name="story")
    with pytest.raises(refvar.RefvarError, match="no yes-or-no column"):
        empty_db.compare("story", "story", rate="speaker")
    with pytest.raises(refvar.RefvarError, match="true of no row"):
        empty_db.compare("story", "story", rate="form = 'pronuon'")


@pytest.mark.slow
def test_halves_of_gum_differ_one_time_in_twenty(empty_db, shared_data):
    empty_db.load(shared_data / "gum", name="gum")
    documents = empty_db.sql("SELECT DISTINCT document FROM choices ORDER BY 1")["document"]
    random, alarms = np.random.default_rng(0), []
    for _ in range(300):
        half = f"document IN {tuple(random.choice(documents, len(documents) // 2, replace=False).tolist())}"
        found = empty_db.compare("gum", "gum", where_a=half, where_b=f"NOT {half}", rate="repeats_wording")
        alarms.append(found["p_value"][2] < 0.05)
    assert 0.02 <= np.mean(alarms) <= 0.08

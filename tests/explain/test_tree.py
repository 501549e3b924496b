import numpy as np
import pandas as pd
import pytest

import refvar
from helpers import simulated_mentions

COLUMNS = ["grammatical_role", "animacy", "previous_form", "genre", "word_distance"]
READ = 'd <- read.csv("data.csv", stringsAsFactors = TRUE); d$y <- factor({})'


@pytest.fixture
def vareg(db, tmp_path):
    query = f"SELECT form, {', '.join(COLUMNS)} FROM choices WHERE source = 'vareg_human' AND word_distance IS NOT NULL"
    db.sql(query).to_csv(tmp_path / "data.csv", index=False)
    return db


@pytest.mark.parametrize(("left", "in_r_left"), [("pronoun", 'd$form == "pronoun"'), ("form", "d$form")])
def test_the_tree_is_partykits(vareg, in_r, tmp_path, left, in_r_left):
    table = vareg.tree("vareg_human", f"{left} ~ {' + '.join(COLUMNS)}")
    sizes, p = in_r(
        tmp_path,
        "sapply(nodeids(t), function(id) nrow(t[id]$fitted))",
        "unlist(nodeapply(t, setdiff(nodeids(t), nodeids(t, terminal = TRUE)), function(n) info_node(n)$p.value))",
        first=f"{READ.format(in_r_left)}; t <- ctree(y ~ {' + '.join(COLUMNS)}, d)",
        package="partykit",
    )
    assert len(table) > 30 and sorted(table["n"]) == sorted(sizes)
    assert sorted(table["p"].dropna()) == pytest.approx(sorted(p), rel=1e-4, abs=1e-12)


def test_the_forest_ranks_as_partykits_does(empty_db, in_r, tmp_path):
    frame = simulated_mentions(1000).assign(noise=np.random.default_rng(1).normal(size=1000))
    frame.to_csv(tmp_path / "data.csv")
    names = ["distance", "grammatical_role", "animacy", "noise"]
    table = empty_db.tree(frame, f"pronoun ~ {' + '.join(names)}", show="importance").set_index("feature")
    first = (
        READ.format('d$form == "pronoun"')
        + f"; set.seed(1); f <- cforest(y ~ {' + '.join(names)}, d, ntree = 50)"
    )
    [theirs] = in_r(tmp_path, f"varimp(f)[c({', '.join(map(repr, names))})]", first=first, package="partykit")
    assert set(table.index[:2]) == {names[place] for place in np.argsort(-theirs)[:2]} == set(names[:2])
    assert list(table["low"][names] > 0) == [True, True, False, False]
    assert set(table["held_out"]) == {"speaker"}


def speakers_who_differ(random):
    """Age and town belong to the speaker, and have no effect."""
    speaker = np.repeat(np.arange(30), 30)
    own = {"age": random.integers(20, 70, 30)[speaker], "town": random.choice(list("abc"), 30)[speaker]}
    is_pronoun = random.logistic(size=900) < random.normal(0, 1.2, 30)[speaker]
    return pd.DataFrame({"speaker": speaker, "y": is_pronoun, **own})


def test_with_a_grouping_it_does_not_split_on_what_only_tells_speakers_apart(empty_db, caplog):
    random = np.random.default_rng(0)
    frames = [speakers_who_differ(random) for _ in range(100)]
    plain, grouped = (
        np.mean([len(empty_db.tree(frame, formula, depth=1)) > 1 for frame in frames])
        for formula in ("y ~ age + town", "y ~ age + town + (1 | speaker)")
    )
    assert grouped <= 0.08 < 0.5 < plain
    assert "Add (1 | speaker) to the formula" in caplog.text
    found = empty_db.tree(simulated_mentions(), "pronoun ~ distance + animacy + (1 | speaker)")
    assert found["split_by"][0] == "distance"


def test_held_out_speakers_give_their_own_traits_no_importance(empty_db):
    table = empty_db.tree(speakers_who_differ(np.random.default_rng(0)), "y ~ age + town", show="importance")
    assert (table["low"] < 0).all()


@pytest.mark.renders
@pytest.mark.parametrize("formula", ["form ~ distance + grammatical_role + speaker", "pronoun ~ animacy"])
def test_the_command_prints_and_draws_it(cli, tmp_path, formula):
    simulated_mentions().to_csv(tmp_path / "data.csv")
    code, output, _ = cli("tree", "data.csv", "--formula", formula, "--out", "out")
    assert code == 0 and ("\u2502 distance <= " in output) == ("distance" in formula)
    assert "person" not in output + (tmp_path / "out/tables/tree.csv").read_text()
    assert (tmp_path / "out/figures/tree.pdf").stat().st_size > 1000
    assert not (tmp_path / "refvar.duckdb").exists()


def test_a_tally_and_its_rows_give_one_tree(empty_db):
    frame = simulated_mentions()[["form", "distance", "grammatical_role"]]
    empty_db.load(frame.value_counts().reset_index(name="n"), "tally")
    formula = "form ~ distance + grammatical_role"
    pd.testing.assert_frame_equal(empty_db.tree("tally", formula), empty_db.tree(frame, formula))
    with pytest.raises(refvar.RefvarError, match="a list of columns"):
        empty_db.tree("tally", "form ~ 1")

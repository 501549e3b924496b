"""lme4 is the reference: its figures on the WSJ experiment, and its own fits of the files that --glmer writes."""

import numpy as np
import pandas as pd
import pytest

import refvar
from helpers import simulated_mentions

REFERENCE = "grammatical_role + animacy + sentence_recency + original_form + (1 | participant) + (1 | slot)"
# lme4 1.1-31: the estimates, their standard errors, the groups' standard deviations and the log-likelihood.
LME4 = {
    "pronoun": (
        [-1.1051, 1.3870, 0.6847, -0.0998, -2.7395, 1.1275, -0.3553, 1.4158],
        [0.2140, 0.1913, 0.1440, 0.1319, 0.2405, 0.1561, 0.1506, 0.1894],
        [1.0031, 0.9560],
        -3575.243,
    ),
    "name": (
        [0.0818, 0.7144, 0.3392, -0.9312, 1.9862, -0.2675, 2.8556, 1.0905],
        [0.3899, 0.4051, 0.2827, 0.2788, 0.4167, 0.3341, 0.3069, 0.4008],
        [1.0484, 1.9598],
        -1525.565,
    ),
}


def stored(database, table, outcome):
    return database.sql(f"FROM explain_{table} WHERE outcome = ? ORDER BY position", [outcome])


def test_the_reference_models(full_db):
    table = full_db.explain("wsj_human", f"form ~ {REFERENCE}")
    assert list(table)[:9] == [
        "outcome",
        "feature",
        "value",
        "estimate",
        "se",
        "low",
        "high",
        "p",
        "odds_ratio",
    ]
    assert list(table["value"][1:8]) == [
        "possessive",
        "subject",
        "other",
        "first_mention",
        "same",
        "name",
        "pronoun",
    ]
    for outcome, (estimates, errors, deviations, log_likelihood) in LME4.items():
        own = table[table["outcome"] == outcome]
        assert list(own["estimate"]) == pytest.approx(estimates, abs=0.002)
        assert list(own["se"]) == pytest.approx(errors, rel=0.005)
        assert list(stored(full_db, "groups", outcome)["sd"]) == pytest.approx(deviations, abs=0.002)
        assert stored(full_db, "fits", outcome)["log_likelihood"][0] == pytest.approx(
            log_likelihood, abs=0.005
        )
    assert list(full_db.sql("SELECT n FROM explain_fits ORDER BY position")["n"]) == [7569, 4085]
    tests = stored(full_db, "terms", "pronoun")
    assert list(tests["chi_squared"]) == pytest.approx([51.218, 0.573, 187.419, 99.791], abs=0.2)
    assert list(tests["df"]) == [2, 1, 2, 2]


def test_the_reference_models_with_correlated_slopes(full_db, caplog):
    table = full_db.explain(
        "wsj_human",
        "pronoun ~ grammatical_role + animacy + (1 + grammatical_role | participant) + (1 | slot)",
    )
    # At its default tolerance, lme4 stops 0.016 short of the peak.
    assert list(table["estimate"]) == pytest.approx([-1.3579, 3.1381, 1.4672, -0.4800], abs=0.01)
    assert list(table["se"]) == pytest.approx([0.2794, 0.3216, 0.2406, 0.2000], rel=0.02)
    assert list(stored(full_db, "groups", "pronoun")["sd"]) == pytest.approx(
        [1.418, 1.191, 0.535, 1.833], abs=0.005
    )
    correlations = stored(full_db, "correlations", "pronoun")["correlation"]
    assert list(correlations) == pytest.approx([-0.732, -0.894, 0.639], abs=0.005)
    assert stored(full_db, "fits", "pronoun")["log_likelihood"][0] == pytest.approx(-3735.070, abs=0.02)
    assert "Intercept with grammatical\\_role: possessive & $-$0.73" in table.attrs["latex"]
    formula = "pronoun ~ grammatical_role * animacy + (1 + animacy | participant) + (1 | slot)"
    [fit] = full_db.explain("wsj_human", formula, show="fit").itertuples()
    assert (fit.singular, fit.log_likelihood) == (True, pytest.approx(-3771.447, abs=0.02))
    assert "Drop animacy from (1 + animacy | participant) first." in caplog.text


@pytest.fixture(scope="module")
def corpora(shared_data):
    with refvar.connect(":memory:") as database:
        database.load(sorted(shared_data.glob("gum/*.conllu"))[::3], "gum")
        database.load(shared_data / "multicast" / "teop", "teop")
        database.add_features("zeros", forms="zero, pronoun, lexical = name + description")
        yield database


@pytest.mark.parametrize(
    ("source", "formula", "options"),
    [
        (
            "gum",
            "pronoun ~ grammatical_role * animacy + scale(log1p(word_distance))"
            " + (1 + scale(log1p(word_distance)) || document) + (1 | entity)",
            {},
        ),
        ("gum", "name ~ previous_form + sentence_recency + (1 | document)", {"where": "form <> 'pronoun'"}),
        (
            "teop",
            "form ~ animacy + log1p(sentence_distance) + (0 + log1p(sentence_distance) | document) + (1 | entity)",
            {"features": "zeros", "where": "grammatical_role = 'subject'", "reference": {"animacy": "other"}},
        ),
    ],
)
def test_lme4_fits_the_same_model(corpora, in_r, tmp_path, source, formula, options):
    table = corpora.explain(source, formula, glmer=tmp_path, **options)
    outcomes = table["outcome"].unique()
    asked = (
        "fixef({})",
        "sqrt(diag(vcov({})))",
        "sort(as.data.frame(VarCorr({}))$sdcor)",
        "c(logLik({0}), BIC({0}))",
    )
    answers = iter(in_r(tmp_path, *(one.format(f"{outcome}_model") for outcome in outcomes for one in asked)))
    for outcome in outcomes:
        own = table[(table["outcome"] == outcome) & (table["note"] != "aliased")]
        assert list(own["estimate"]) == pytest.approx(next(answers), abs=0.02)
        assert list(own["se"]) == pytest.approx(next(answers), rel=0.05)
        of_run = "WHERE run = ? AND outcome = ?", [table.attrs["run"], outcome]
        deviations = corpora.sql(f"SELECT sd FROM explain_groups {of_run[0]} ORDER BY sd", of_run[1])
        assert list(deviations["sd"]) == pytest.approx(next(answers), abs=0.02)
        fit = corpora.sql(f"SELECT log_likelihood, bic FROM explain_fits {of_run[0]}", of_run[1])
        assert list(fit.iloc[0]) == pytest.approx(next(answers), abs=0.1)


def test_everything_else_follows_from_lme4s_fit(empty_db, in_r, tmp_path):
    empty_db.load(simulated_mentions(), "simulated")
    empty_db.explain(
        "simulated", "pronoun ~ grammatical_role * animacy + distance + (1 | speaker)", glmer=tmp_path
    )
    additive = "update(pronoun_model, . ~ . - grammatical_role:animacy)"
    as_subjects = 'transform(rows, grammatical_role = factor("subject", levels(grammatical_role)))'
    highest, main_effects, inflation, (fixed, random), [subjects] = in_r(
        tmp_path,
        'drop1(pronoun_model, test = "Chisq")$LRT[-1]',
        f'drop1({additive}, test = "Chisq")$LRT[2:3]',
        "diag(solve(cov2cor(as.matrix(vcov(pronoun_model))[-1, -1])))",
        "c(var(predict(pronoun_model, re.form = NA)), VarCorr(pronoun_model)$speaker)",
        f'mean(predict(pronoun_model, {as_subjects}, re.form = NA, type = "response"))',
    )
    terms, fit = stored(empty_db, "terms", "pronoun"), stored(empty_db, "fits", "pronoun").iloc[0]
    assert list(terms["chi_squared"]) == pytest.approx([*main_effects, *highest], abs=0.01)
    assert list(terms["gvif"]) == pytest.approx(inflation, rel=0.005)
    whole = fixed + random + np.pi**2 / 3
    assert [fit["marginal_r2"], fit["conditional_r2"]] == pytest.approx(
        [fixed / whole, (fixed + random) / whole], abs=0.001
    )
    effect = empty_db.sql("FROM explain_effects WHERE value = 'subject' AND by_feature IS NULL")
    assert list(effect["predicted"]) == pytest.approx([subjects], abs=0.001)


@pytest.mark.parametrize(
    # Under sum contrasts, R does not print a factor's last value.
    ("right", "contrasts", "not_in_r"),
    [
        ("kind * animacy + (1 + kind || speaker)", "sum", "it's|other"),
        ("animacy/kind + I(distance^2/10) + (1 + animacy || speaker)", "treatment", "nothing"),
        ("(kind + animacy + scale(distance, scale = FALSE))^2 - kind:animacy", "treatment", "nothing"),
        ("kind:distance + factor(`for`)", "sum", "12"),
        ("kind * animacy + (1 + animacy | speaker)", "deviation", "nothing"),
        ("kind * poly(distance, 2) + (1 + poly(distance, 2) || speaker)", "helmert", "nothing"),
        (
            "0 + distance + kind + animacy + offset(distance/9) + (0 + animacy | speaker)",
            "treatment",
            "nothing",
        ),
    ],
)
def test_terms_are_coded_as_in_r_and_values_stay_text(empty_db, in_r, tmp_path, right, contrasts, not_in_r):
    frame = simulated_mentions()
    values = ["+human", 'it\'s "q" \\', "\u00e9\U0001f600"]
    frame = frame.assign(kind=np.resize(values, len(frame)), **{"for": frame["document"] % 4 * 4})
    empty_db.load(frame, "simulated")
    table = empty_db.explain("simulated", f"pronoun ~ {right}", contrasts=contrasts, glmer=tmp_path)
    estimates, [log_likelihood] = in_r(
        tmp_path, "coef(summary(pronoun_model))[, 1]", "c(logLik(pronoun_model))"
    )
    table = table[~table["value"].str.contains(not_in_r, na=False)]
    assert list(table["estimate"]) == pytest.approx(estimates, abs=0.005)
    assert stored(empty_db, "fits", "pronoun")["log_likelihood"][0] == pytest.approx(log_likelihood, abs=0.01)
    written = pd.read_csv(tmp_path / "explain_rows.csv")
    assert set(written["kind"]) == {"'+human", *values[1:]}
    assert "person" not in written.to_csv()

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from refvar.explain.models import laplace, regression
from refvar.explain.models import laplace as curvature
from refvar.explain.models.design import Cells, Coding, group_column, random_effects
from refvar.explain.models.formula import read_formula
from refvar.explain.models.regression import Choice, Regression
from refvar.explain.models.shares import Z_95, mean_shares

FORMULA = read_formula("y ~ of_speaker + of_item + within + (1 | speaker) + (1 | item)")
TRUTH = np.array([-0.3, 0.5, 0.8, -0.6])


def simulated_fit(random, speakers=40, items=30):
    speaker, item = np.divmod(np.arange(speakers * items), items)
    rows = pd.DataFrame(
        {"of_speaker": speaker % 2, "of_item": item % 2, "within": random.normal(size=len(item))}
    )
    log_odds = TRUTH[0] + rows.to_numpy() @ TRUTH[1:]
    log_odds += random.normal(0, 0.8, speakers)[speaker] + random.normal(0, 0.6, items)[item]
    rows[group_column("speaker")], rows[group_column("item")] = speaker, item
    cells = Cells(
        rows, (random.random(len(item)) < expit(log_odds)).astype(int), np.ones(len(item), dtype=int)
    )
    effects, _ = random_effects(FORMULA.random, Coding({}), cells)
    fit = Regression(Choice(Coding({}), cells, cells, effects), FORMULA.terms)
    fit.measure_curvature()
    return fit


@pytest.mark.slow
def test_intervals_cover_the_truth():
    random, covered = np.random.default_rng(0), []
    for _ in range(500):
        fit = simulated_fit(random)
        rows = fit.choice.cells.rows.assign(of_item=1)
        [share, _] = mean_shares([fit], rows, fit.choice.cells.total)
        true_share = expit(fit.design.matrix(rows) @ TRUTH).mean()
        is_inside = np.abs(fit.coefficients - TRUTH) < Z_95 * np.sqrt(np.diag(fit.covariance))
        covered.append([*is_inside, share.low < true_share < share.high])
    coverage = np.mean(covered, axis=0)
    print("Coverage of the four coefficients, and of a predicted share:", coverage)
    assert ((coverage >= 0.92) & (coverage <= 0.98)).all(), coverage


def test_a_large_models_errors_are_a_little_smaller(monkeypatch):
    whole = simulated_fit(np.random.default_rng(1))
    monkeypatch.setattr(curvature, "MAX_CELLS_EVALUATED", 0)
    partial = simulated_fit(np.random.default_rng(1))
    assert (whole.takes_variances_as_known, partial.takes_variances_as_known) == (False, True)
    assert partial.converged
    assert np.diag(partial.covariance) ** 0.5 == pytest.approx(np.diag(whole.covariance) ** 0.5, rel=0.05)


@pytest.mark.parametrize("setting", [{"maxit": 1}, {"optimizer_cov": "gradient_descent", "lr_cov": 1e-12}])
def test_a_search_that_stops_early_has_not_converged(monkeypatch, setting):
    monkeypatch.setattr(laplace, "OPTIMISER", laplace.OPTIMISER | setting)
    assert not simulated_fit(np.random.default_rng(1)).converged


@pytest.mark.parametrize("size", [200, 5 * regression.SAMPLE])
def test_separation_is_found_in_single_rows_of_any_number(size):
    random = np.random.default_rng(0)
    x, rare = random.normal(size=size), np.isin(np.arange(size), [7, 11])
    matrix, ones = np.column_stack([np.ones(size), x, rare]), np.ones(size, dtype=int)
    chance = (random.random(size) < 0.5).astype(int)

    def separated(chosen):
        return regression.is_moved(matrix, regression.separating_direction(matrix, chosen, ones))

    chance[[7, 11]] = 0, 1
    assert not separated(chance).any()
    assert (separated(np.where(rare, 1, chance)) == rare).all()
    assert separated((x > 0.3).astype(int)).all()

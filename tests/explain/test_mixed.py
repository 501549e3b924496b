import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from refvar.explain.models import estimability, precision
from refvar.explain.models.design import Cells, Coding
from refvar.explain.models.formula import read_formula
from refvar.explain.models.laplace import Laplace
from refvar.explain.models.random_effects import group_column, random_blocks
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
    blocks, _ = random_blocks(FORMULA.random, Coding({}), cells)
    fit = Regression(Choice(Coding({}), cells, cells, blocks), FORMULA.terms)
    fit.fit()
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


def blocks_of(structure, random, size=300):
    one, slope = np.ones((size, 1)), random.normal(size=(size, 2))
    a, b, c = random.integers(30, size=size), random.integers(7, size=size), random.integers(4, size=size)
    return {
        "none": [],
        "one": [(a, np.hstack([one, slope]))],
        "crossed": [(b, np.hstack([one, slope[:, :1]])), (a, one), (c, one), (c, slope[:, 1:])],
        "nested": [(a // 10, one), (a, np.hstack([one, slope[:, :1]])), (np.maximum(a, 9) // 4, slope)],
    }[structure]


def plain_laplace(model, parameters):
    """The same approximation with dense matrices."""
    m, modes = np.zeros((len(model.x), len(model.modes))), np.zeros(len(model.modes))
    np.put_along_axis(m, model.layout.places, model.m, axis=1)
    for _ in range(50):
        p = expit(model.x @ parameters[: model.x.shape[1]] + model.offset + m @ modes)
        whole = m.T * (model.total * p * (1 - p)) @ m + np.eye(len(modes))
        modes += np.linalg.solve(whole, m.T @ (model.chosen - model.total * p) - modes)
    log_likelihood = model.chosen @ np.log(p) + (model.total - model.chosen) @ np.log1p(-p)
    return (modes @ modes + np.linalg.slogdet(whole)[1]) / 2 - log_likelihood


@pytest.mark.parametrize("dense_advantage", [0, np.inf])
@pytest.mark.parametrize("structure", ["none", "one", "crossed", "nested"])
def test_the_loss_and_its_gradient_are_exact(monkeypatch, structure, dense_advantage):
    monkeypatch.setattr(precision, "DENSE_ADVANTAGE", dense_advantage)
    random = np.random.default_rng(0)
    total = random.integers(1, 4, size=300)
    fixed, offset = random.normal(size=(300, 2)), random.normal(size=300) / 3
    model = Laplace(fixed, random.binomial(total, 0.4), total, offset, blocks_of(structure, random))
    parameters = random.normal(size=2 + len(model.free[0])) / 2
    assert model.loss(parameters) == pytest.approx(plain_laplace(model, parameters), abs=1e-7)
    gradient, steps = model.gradient(), np.eye(len(parameters)) * 1e-4
    differences = [(model.loss(parameters + step) - model.loss(parameters - step)) / 2e-4 for step in steps]
    assert gradient == pytest.approx(differences, abs=1e-3)


@pytest.mark.parametrize("size", [200, 5 * estimability.SAMPLE])
def test_separation_is_found_in_single_rows_of_any_number(size):
    random = np.random.default_rng(0)
    x, rare = random.normal(size=size), np.isin(np.arange(size), [7, 11])
    matrix, ones = np.column_stack([np.ones(size), x, rare]), np.ones(size, dtype=int)
    chance = (random.random(size) < 0.5).astype(int)

    def separated(chosen):
        return estimability.is_moved(matrix, estimability.separating_direction(matrix, chosen, ones))

    chance[[7, 11]] = 0, 1
    assert not separated(chance).any()
    assert (separated(np.where(rare, 1, chance)) == rare).all()
    assert separated((x > 0.3).astype(int)).all()

"""The document bootstrap against a pandas loop, how compare and H1 scale, and shrinkage on held-out halves."""

import sys

import numpy as np
import pandas as pd
from measuring import best_seconds, report, run_measured

import refvar
from refvar.compare.counts import category_counts, codes_of
from refvar.maths.intervals import mean_interval
from refvar.maths.pairs import within_groups
from refvar.maths.permutation import slots_alike_p_value
from refvar.maths.sampling import half_of_counts

RESAMPLES = 10_000


def bootstrap(database: refvar.Database) -> None:
    slots = database.evaluate("wsj", against="wsj_human", show="slots")[["document", "jsd"]]
    random = np.random.default_rng(0)

    def ours() -> object:
        document = codes_of(slots["document"])
        return mean_interval(np.bincount(document, slots["jsd"]), np.bincount(document), RESAMPLES, random)

    def pandas_loop() -> object:
        documents = slots.groupby("document")["jsd"].agg(["sum", "count"])
        samples = (
            documents.sample(frac=1, replace=True, random_state=random).sum() for _ in range(RESAMPLES)
        )
        return pd.Series([sample["sum"] / sample["count"] for sample in samples]).quantile([0.025, 0.975])

    report(
        "10,000 document resamples: pandas loop over refvar",
        best_seconds(pandas_loop, 1) / best_seconds(ours),
        "x",
        ">= 20",
    )


def comparison(database: refvar.Database) -> None:
    """Simulated sources with 200 documents and 20 mentions a category."""
    random, seconds = np.random.default_rng(0), []
    for categories in (3_000, 12_000):
        size = 20 * categories
        for name in "ab":
            rows = {
                "cell": random.integers(categories, size=size),
                "document": [f"{name}{number}" for number in random.integers(200, size=size)],
                "form": random.choice(["description", "name", "pronoun"], size),
            }
            database.load(pd.DataFrame(rows), name, replace=True)
        database.add_features("cells", "cell", replace=True)
        seconds.append(best_seconds(lambda: database.compare("a", "b", features="cells"), 1))
    report(
        f"compare on 12,000 categories ({seconds[1]:.1f} s), over 3,000", seconds[1] / seconds[0], "x", "<= 4"
    )


def first_hypothesis() -> None:
    """Simulated slots with 14 to 20 kept answers each."""
    random, slots = np.random.default_rng(0), 100_000
    counts = random.multinomial(random.integers(14, 21, slots), random.dirichlet([1, 1, 1], slots))
    category = random.integers(60, size=slots)
    within_groups(counts, category)
    within_groups(counts, np.zeros_like(category))
    slots_alike_p_value(counts, category, np.arange(slots) // 8, 999, random)


def shrinkage(database: refvar.Database) -> None:
    wsj, scores = category_counts(database._session.keep_open(), "wsj"), {"frequency": [], "shrunk": []}
    for seed in range(100):
        half = half_of_counts(wsj.n, np.random.default_rng([0, seed]))
        database.load(wsj.keys.assign(**dict(zip(wsj.forms, half.T, strict=True))), "half", replace=True)
        table, rest = database.intervals("half"), wsj.n - half
        for name, column in (("frequency", "p"), ("shrunk", "shrunk_p")):
            # A category that the half lacks gets its overall shares, under both methods.
            p = np.tile(half.sum(axis=0), (len(half), 1)).astype(float)
            p[half.any(axis=1)] = table[column].to_numpy().reshape(-1, 3)
            seen = rest.any(axis=1)
            values = refvar.jsd(p[seen], rest[seen])
            scores[name].append([np.average(values, weights=rest[seen].sum(axis=1)), values.mean()])
    for name, values in scores.items():
        by_mention, by_category = np.mean(values, axis=0)
        print(f"WSJ halves, {name}: JSD {by_mention:.5f} by mention, {by_category:.4f} by category")


if __name__ == "__main__":
    if sys.argv[1:] == ["h1"]:
        first_hypothesis()
        sys.exit()
    with refvar.connect(":memory:") as database:
        database.init()
        bootstrap(database)
        shrinkage(database)
        comparison(database)
    seconds, megabytes = run_measured([sys.executable, __file__, "h1"])
    report(f"H1 on 100,000 simulated slots ({seconds:.0f} s): peak memory", megabytes, "MB", "< 1000")

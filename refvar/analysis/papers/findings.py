"""Collects an analysis's rows for the result tables."""

from collections import defaultdict
from collections.abc import Mapping

from refvar.maths.pairs import Spread
from refvar.store.results import Results

QUANTILES = {"whisker_low": 0.025, "q1": 0.25, "median": 0.5, "q3": 0.75, "whisker_high": 0.975}


class Findings:
    def __init__(self) -> None:
        self.results: Results = defaultdict(list)

    def statistics(self, analysis: str, item: str, values: Mapping[str, float | None]) -> None:
        self.results["statistic_results"] += [
            {"analysis": analysis, "item": item, "measure": measure, "value": value}
            for measure, value in values.items()
        ]

    def spread(self, analysis: str, item: str, spread: Spread) -> None:
        quantiles = {name: spread.quantile(share) for name, share in QUANTILES.items()}
        self.statistics(analysis, item, {"pairs": spread.size, "mean": spread.mean} | quantiles)
        self.results["divergence_results"] += [
            {"analysis": analysis, "item": item, "jsd": value, "weight": weight}
            for value, weight in zip(spread.values, spread.weights, strict=True)
        ]

"""H1 to H7 of the 2024 paper, for any experiment on any corpus.

Each statistic is signed so that the hypothesis expects it to be positive. A hypothesis is supported if its
permutation test gives p < 0.05 or its 95% interval lies above zero, and contradicted if the interval lies
below zero. Otherwise it is inconclusive.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

import numpy as np
from scipy import stats

from refvar.compare.counts import codes_of
from refvar.db.connection import Store
from refvar.db.results import Results
from refvar.maths import permutation
from refvar.maths.clusters import Clustering
from refvar.maths.divergence import Floats, Integers, entropy_bits, jsd, smoothed
from refvar.maths.intervals import Interval, dirichlet_intervals, statistic_interval
from refvar.maths.pairs import Spread, within_groups
from refvar.papers.aligned import Aligned, Answers, mean_jsd
from refvar.papers.description_length import held_out_statistics, lengths_on_equal_terms

QUANTILES = {"whisker_low": 0.025, "q1": 0.25, "median": 0.5, "q3": 0.75, "whisker_high": 0.975}

SIGNIFICANCE = 0.05
PERMUTATIONS = 999
RESAMPLES = 2000
FORM_NEEDED = {"H3": "pronoun", "H4": "description", "H7": "description"}
CLAIMS = {
    "H1": "People vary alike in slots that share a category.",
    "H2": "A category's corpus distribution is closest to people's answers in that category.",
    "H3": "Participants use more pronouns than the authors did.",
    "H4": "Participants use fewer descriptions than the authors did.",
    "H5": "People are noisier than the corpus, so diffusing it brings it closer to them.",
    "H6": "The LLM is closer to the corpus than to people.",
    "H7": "The LLM uses more descriptions than people do.",
}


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


def _share(counts: Floats, form: int) -> Floats:
    with np.errstate(invalid="ignore"):
        return counts[..., form] / counts.sum(axis=-1)


class _Tests:
    def __init__(self, data: Aligned, seed: int) -> None:
        self.data, self.people = data, data.people
        self.random = np.random.default_rng(seed)
        self.found = Findings()
        self.used = np.unique(data.matched.category)
        self.pooled = self.people.by_category(data.once)[0]

    def _record(self, name: str, statistic: str, estimate: Interval, p_value: float, evidence: str) -> None:
        supported = estimate.low > 0 or (p_value < SIGNIFICANCE and estimate.value > 0)
        verdict = "supported" if supported else "contradicted" if estimate.high < 0 else "inconclusive"
        self.found.results["hypothesis_results"].append(
            {"hypothesis": name, "claim": CLAIMS[name[:2]], "statistic": statistic, **estimate._asdict()}
            | {"p_value": p_value, "verdict": verdict, "evidence": evidence}
        )

    def _by_interval(
        self, name: str, statistic: str, compute: Callable[[Floats], Floats], evidence: str
    ) -> None:
        estimate = statistic_interval(compute, self.data.documents, RESAMPLES, self.random)
        self._record(name, statistic, estimate, np.nan, evidence)

    def _by_permutation(self, name: str, every: Spread, matching: Spread, p_value: float, pairs: str) -> None:
        self.found.spread(name, "all", every)
        self.found.spread(name, "matching", matching)
        self._record(
            name,
            "mean JSD of all pairs minus matching pairs",
            Interval(every.mean - matching.mean, np.nan, np.nan),
            p_value,
            f"The median JSD is {matching.quantile(0.5):.3f} for the {matching.size:,.0f} {pairs} that match, "
            f"and {every.quantile(0.5):.3f} for all {every.size:,.0f} pairs.",
        )

    def _shuffled_within(self, answers: Answers) -> Integers:
        return answers.document * (self.data.resampled == "documents")

    def slots_alike(self) -> None:
        n, category = self.people.n, codes_of(self.people.slots.keys["category"])
        matching = within_groups(n, category)
        if not matching.size:
            self._record(
                "H1", "none", Interval(np.nan, np.nan, np.nan), np.nan, "No two slots share a category."
            )
            return
        p_value = permutation.slots_alike_p_value(
            n, category, self._shuffled_within(self.people), PERMUTATIONS, self.random
        )
        self._by_permutation(
            "H1", within_groups(n, np.zeros_like(category)), matching, p_value, "pairs of slots"
        )

    def corpus_alike(self) -> None:
        corpus, matched = self.data.corpus.p, self.data.matched
        crossed = np.array([jsd(row, smoothed(self.pooled[self.used])) for row in corpus[self.used]])
        p_value = permutation.corpus_alike_p_value(
            matched.n, matched.category, self._shuffled_within(matched), corpus, PERMUTATIONS, self.random
        )
        self._by_permutation(
            "H2", Spread.of(crossed), Spread.of(crossed.diagonal()), p_value, "pairs of categories"
        )

    def form_shift(self, name: str, form: str, sign: int) -> None:
        column = self.data.forms.index(form)

        def shares(weights: Floats) -> Floats:
            table = self.people.by_original(weights)
            return np.array([_share(table.sum(axis=1), column), _share(table.sum(axis=2), column)])

        answers, authors = shares(self.data.once)[:, 0]
        self._by_interval(
            name,
            f"share of {form}s: " + ("answers minus originals" if sign > 0 else "originals minus answers"),
            lambda weights: sign * np.subtract(*shares(weights)),
            f"{form.capitalize()}s are {answers:.1%} of answers and {authors:.1%} of the originals they replace.",
        )

    def diffusion(self) -> None:
        data, answers = self.data, smoothed(self.pooled[self.used])
        spreads = {
            name: Spread.of(jsd(p[self.used], answers))
            for name, p in (("corpus", data.corpus.p), ("diffused", data.diffused(data.once)[0]))
        }
        for name, spread in spreads.items():
            self.found.spread("H5", name, spread)

        def gain(weights: Floats) -> Floats:
            people = self.people.by_category(weights)
            return mean_jsd(data.corpus.p, people) - mean_jsd(data.diffused(weights), people)

        self._by_interval(
            "H5",
            "mean JSD by category: corpus minus diffused",
            gain,
            f"Diffusion takes the mean JSD from {spreads['corpus'].mean:.4f} to {spreads['diffused'].mean:.4f}. "
            f"Mean entropy by category is {entropy_bits(answers).mean():.2f} bits for people and "
            f"{entropy_bits(data.corpus.p[self.used]).mean():.2f} for the corpus.",
        )

    def llm_closer(self, llm: Answers, mean_over: str) -> None:
        def sides(weights: Floats) -> dict[str, tuple[Floats, Floats, Floats]]:
            people, model, corpus = (
                self.people.by_category(weights),
                llm.by_category(weights),
                self.data.corpus.p,
            )
            shared = people.any(axis=-1) & model.any(axis=-1)
            size = np.where(shared, 1.0 if mean_over == "categories" else people.sum(axis=-1), 0.0)
            return {
                "corpus-LLM": (corpus[None], model, size),
                "corpus-human": (corpus[None], people, size),
                "human-LLM": (people, model, size),
            }

        def closer(weights: Floats) -> Floats:
            pairs = sides(weights)
            return mean_jsd(*pairs["human-LLM"]) - mean_jsd(*pairs["corpus-LLM"])

        means = {}
        for pair, (first, second, size) in sides(self.data.once).items():
            means[pair] = {"mean": mean_jsd(first, second, size)[0]}
            shared = size[0] > 0
            if mean_over == "categories" and shared.sum() > 1:
                means[pair]["standard_error"] = stats.sem(
                    jsd(smoothed(first[0, shared]), smoothed(second[0, shared]))
                )
            self.found.statistics(f"H6 by {mean_over}", pair, means[pair])
        self._by_interval(
            "H6" if mean_over == "categories" else "H6, weighted",
            f"mean JSD over {mean_over}: human-LLM minus corpus-LLM",
            closer,
            f"The LLM's mean JSD is {means['human-LLM']['mean']:.4f} from people and "
            f"{means['corpus-LLM']['mean']:.4f} from the corpus; the corpus is "
            f"{means['corpus-human']['mean']:.4f} from people.",
        )

    def llm_descriptions(self, llm: Answers) -> None:
        column, shares = self.data.forms.index("description"), []
        for name, answers in (("LLM", llm), ("human", self.people)):
            n = answers.n.sum(axis=0, keepdims=True)
            low, high = dirichlet_intervals(n, Clustering(answers.overall).effective_sizes)[:, 0, column]
            shares.append(float(_share(n[0], column)))
            self.found.statistics("H7", name, {"share": shares[-1], "low": low, "high": high})

        def share(answers: Answers, weights: Floats) -> Floats:
            return _share(answers.overall.weighted(weights)[:, 0], column)

        self._by_interval(
            "H7",
            "share of descriptions: LLM minus people",
            lambda weights: share(llm, weights) - share(self.people, weights),
            f"Descriptions are {shares[0]:.1%} of the LLM's answers and {shares[1]:.1%} of people's.",
        )


def reasons_left_out(results: Results, forms: Collection[str]) -> list[str]:
    """A sentence for each hypothesis that `run_hypotheses` did not give in these results."""
    given = {row["hypothesis"] for row in results["hypothesis_results"]}
    reasons = []
    for name in (name for name in CLAIMS if name not in given):
        if name in FORM_NEEDED and FORM_NEEDED[name] not in forms:
            needed = f"the form {FORM_NEEDED[name]}, which is not among the forms that are counted"
        elif name in ("H6", "H7"):
            needed = "a human experiment and an LLM experiment on the same corpus, both named in one report"
        else:
            needed = "the form that the corpus had in each slot, which this source does not give"
        reasons.append(f"{name} needs {needed}.")
    return reasons


def run_hypotheses(store: Store, data: Aligned, seed: int) -> Results:
    """H3 to H5 need the slots' original forms, H6 and H7 an LLM, and some the form in FORM_NEEDED."""
    tests = _Tests(data, seed)
    tests.slots_alike()
    tests.corpus_alike()
    untestable = {name for name, form in FORM_NEEDED.items() if form not in data.forms}
    if (data.people.original >= 0).any():
        for name, sign in (("H3", +1), ("H4", -1)):
            if name not in untestable:
                tests.form_shift(name, FORM_NEEDED[name], sign)
        tests.diffusion()
    if data.llm:
        for mean_over in ("categories", "responses"):
            tests.llm_closer(data.llm, mean_over)
        if "H7" not in untestable:
            tests.llm_descriptions(data.llm)
    for model, values in lengths_on_equal_terms(data).items():
        tests.found.statistics("description_length", model, values)
    if data.documents > 1:
        for model, values in held_out_statistics(store, data).items():
            tests.found.statistics("held_out", model, values)
    tests.found.statistics("design", data.resampled, {"resampled": data.documents})
    return tests.found.results

"""How `realise` compares with the authors of WebNLG and GUM, and with always using the name.

python benchmarks/realising.py DATA. DATA is the folder of the public data sets. It needs spaCy's en_core_web_sm.
"""

import json
import logging
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import best_seconds, report

import refvar

sys.path.append(str(Path(__file__).parent.parent / "data"))
from update_realiser import corpora_in

from refvar.realise.drawing import Plan
from refvar.realise.fitting import examples_in, fit_effects
from refvar.realise.planning import plans_for
from refvar.realise.referents import plain, telling_words_in_gap
from refvar.realise.template import Job
from refvar.realise.words import words_at

FOLDS, DRAWS, TEXTS = 3, 20, 500
FORMS = ("name", "description", "pronoun")
# A form and its text for each gap.
Version = Sequence[tuple[str, str]]


def folds_of(jobs: list[Job]) -> list[int]:
    """WebNLG's texts of one category share their referents, so a category stays whole."""
    groups = [job.name.split("/")[2] if "/" in job.name else job.name for job in jobs]
    return (pd.factorize(np.array(groups), sort=True)[0] % FOLDS).tolist()


def tally(job: Job, plan: Plan, version: Version) -> Counter[str]:
    """Counts over the later mentions of one version."""
    context, counts, last_wording = plan.context, Counter[str](), {}
    for number, (gap, (form, text)) in enumerate(zip(job.template.gaps, version, strict=True)):
        wording = telling_words_in_gap(text, context.words)
        if (antecedent := context.antecedents[number]) is not None:
            counts.update(["later", form])
            counts["accurate"] += form == job.originals[number].original_form
            if form == "pronoun":
                rivals = context.rivals(number, context.sentences[antecedent])
                counts["rival is nearer"] += max(rivals, default=-1) > antecedent
            else:
                counts["repeated"] += wording == last_wording.get(gap.referent)
        if form != "pronoun":
            last_wording[gap.referent] = wording
    return counts


def compare(jobs: dict[str, list[Job]]) -> None:
    model, words, random = refvar.Predictor.bundled(), words_at(None), np.random.default_rng(0)
    examples = examples_in(jobs, model._model, model._shares)
    fold_of = {job.name: fold for own in jobs.values() for job, fold in zip(own, folds_of(own), strict=True)}
    counts: dict[tuple[str, str], Counter[str]] = {}
    for fold in range(FOLDS):
        effects = fit_effects(examples[examples["document"].map(fold_of) != fold])
        for source, own in jobs.items():
            held = [job for job in own if fold_of[job.name] == fold]
            for job, plan in zip(
                held, plans_for(held, model._model, model._shares, words, (), effects), strict=True
            ):
                introductions = [
                    ("name" if "name" in one.wordings else "description", plain(one.introduction))
                    for one in plan.context.referents
                ]
                systems = {
                    "authors": [[(one.original_form, one.original_text) for one in job.originals]],
                    "realise": [[(one.form, one.text) for one in plan.draw(random)] for _ in range(DRAWS)],
                    "always the name": [introductions],
                }
                for system, versions in systems.items():
                    total = counts.setdefault((source, system), Counter())
                    total.update(texts=1, versions=len(set(map(tuple, versions))))
                    for version in versions:
                        total.update(tally(job, plan, version))
    rows = {
        key: {
            **{form: 100 * n[form] / n["later"] for form in FORMS},
            "rival is nearer": 100 * n["rival is nearer"] / (n["pronoun"] or np.nan),
            "repeated": 100 * n["repeated"] / (n["later"] - n["pronoun"]),
            "accuracy": 100 * n["accurate"] / n["later"],
            f"versions in {DRAWS}": n["versions"] / n["texts"],
            "texts": n["texts"],
            "later mentions": n["later"] // (DRAWS if key[1] == "realise" else 1),
        }
        for key, n in counts.items()
    }
    print(pd.DataFrame.from_dict(rows, orient="index").round(1).to_string())


def speed() -> None:
    """Invented texts of ten gaps and three referents. The peer is `predict` for one referent's ten gaps."""
    referents = {
        "a": {"name": "Ada Quill", "short_name": "Quill", "description": "the engineer", "pronoun": "she"},
        "m": {"name": "Mary Lode", "description": "the banker", "pronoun": "she"},
        "t": {"name": "Tom Vane", "short_name": "Vane", "pronoun": "he"},
    }
    templates = [
        f"In {1000 + number} {{a:subject}} met {{t:object}}. {{t:subject}} showed {{a:object}} {{t:possessive}} mill. "
        "{m:subject} lent the money. {m:subject} trusted {a:object}. {a:subject} repaid {a:possessive} debt."
        for number in range(TEXTS)
    ]
    model, alone = refvar.Predictor.bundled(), re.sub(r"\{.*?\}", "___", templates[0])
    peer = best_seconds(lambda: model.predict(alone), 10)
    with tempfile.TemporaryDirectory() as folder, refvar.connect(":memory:") as database:
        path = Path(folder, "templates.jsonl")
        path.write_text("\n".join(json.dumps({"template": one, "referents": referents}) for one in templates))
        ways = {
            "One template, a call for each text": lambda: [
                model.realise(templates[0], referents) for _ in templates
            ],
            "A file of different templates": lambda: database.realise(path),
            "A new template in each call": lambda: [model.realise(one, referents) for one in templates],
        }
        for what, work in ways.items():
            seconds = best_seconds(work, 2) / TEXTS
            report(
                f"{what} ({peer / seconds:.1f} times as fast as predict)", 1 / seconds, "texts/s", ">= 200"
            )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    logging.getLogger("refvar").setLevel(logging.ERROR)
    compare(corpora_in(Path(sys.argv[1])))
    speed()

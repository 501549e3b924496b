"""`refvar explain` against R's glmer, and its time and memory on simulated corpora.

python benchmarks/explain.py speed DATA     needs R with lme4. DATA is the folder of the public data sets.
python benchmarks/explain.py size
"""

import compileall
import logging
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import best_seconds, report, run_measured
from scipy.special import expit

import refvar

GROUPS = "(1 | document) + (1 | entity)"
BY_ROLE = f"grammatical_role * animacy + log1p(word_distance) + {GROUPS}"
FIVE = "grammatical_role + previous_form + animacy + sentence_recency + paragraph_recency"
SLOPES = "grammatical_role + animacy + (1 + grammatical_role | participant) + (1 | slot)"
INTERCEPTS = "grammatical_role + animacy + sentence_recency + original_form + (1 | participant) + (1 | slot)"
# Each with its source and its target.
MODELS = {
    "Correlated slopes": ("wsj_human", SLOPES, ">= 5"),
    "Correlated slopes of a number": (
        "gum",
        BY_ROLE.replace("1 | doc", "1 + log1p(word_distance) | doc"),
        ">= 5",
    ),
    "Crossed intercepts": ("wsj_human", INTERCEPTS, ">= 10"),
    "Nested intercepts": ("gum", BY_ROLE, ">= 10"),
    "Nested intercepts, the five features": ("gum", f"{FIVE} + {GROUPS}", ">= 10"),
}
ROWS = f"""SELECT form = 'pronoun' AS y, {FIVE.replace(" +", ",")}, original_form, word_distance, participant, slot,
    document, document || '/' || entity AS entity FROM choices WHERE source = ?"""
GLMER = """library(lme4)
rows <- read.csv("{}", stringsAsFactors = TRUE)
summary(glmer({}, rows, binomial))"""


def speed(data: Path, folder: Path) -> None:
    """Both commands start from the same file. R fits one model; refvar also tests each term, and stores it all."""
    # As pip does when it installs a package.
    compileall.compile_dir(Path(refvar.__file__).parent, quiet=1)
    with refvar.connect(path := folder / "data.duckdb") as database:
        database.init(data)
        database.load(data / "gum", "gum")
        for source in ("wsj_human", "gum"):
            database.sql(ROWS, [source]).replace("unknown", None).to_csv(
                folder / f"{source}.csv", index=False, na_rep="NA"
            )
    for name, (source, right, target) in MODELS.items():
        file, formula = folder / f"{source}.csv", f"y ~ {right}"
        command = [sys.executable, "-m", "refvar", "explain", file, "--formula", formula, "--db", path]
        run = partial(subprocess.run, check=True, capture_output=True)
        ours = best_seconds(partial(run, command))
        theirs = best_seconds(partial(run, ["Rscript", "-e", GLMER.format(file, formula)]), 1)
        report(
            f"{name} in {source}: Rscript's {theirs:.1f} s over our {ours:.1f} s", theirs / ours, "x", target
        )


def simulated(mentions: int, documents: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    document = np.arange(mentions) * documents // mentions
    entity, role = random.integers(100, size=mentions), random.integers(3, size=mentions)
    is_human, distance = random.random(mentions) < 0.5, random.geometric(0.02, mentions)
    log_odds = 1 + np.array([0, 2, 1.2])[role] - 0.8 * ~is_human - 0.7 * np.log1p(distance)
    log_odds += (
        random.normal(0, 0.7, documents)[document] + random.normal(0, 0.8, (documents, 100))[document, entity]
    )
    return pd.DataFrame(
        {
            "form": np.where(random.random(mentions) < expit(log_odds), "pronoun", "name"),
            "document": document,
            "entity": entity,
            "grammatical_role": np.array(["object", "possessive", "subject"])[role],
            "animacy": np.where(is_human, "human", "other"),
            "word_distance": distance,
        }
    )


def size(folder: Path) -> None:
    corpus = simulated(100_000, 1_000)
    random = np.random.default_rng(1)
    corpus = corpus.assign(
        form=corpus["form"].mask(
            (corpus["form"] == "name") & (random.random(len(corpus)) < 0.5), "description"
        ),
        entity=corpus["entity"] % 25,
        start_word=corpus.index * 4,
        sentence=corpus.index // 3,
        paragraph=corpus.index // 12,
    ).drop(columns="word_distance")
    cases = {
        "The default model on 100,000 mentions": (corpus, [], "<= 20"),
        "A million mentions": (simulated(1_000_000, 2_000), ["--formula", f"pronoun ~ {BY_ROLE}"], ""),
    }
    for name, (rows, options, target) in cases.items():
        with refvar.connect(path := folder / "simulated.duckdb") as database:
            database.load(rows, "simulated", replace=True)
        seconds, megabytes = run_measured(
            [sys.executable, "-m", "refvar", "explain", "simulated", *options, "--db", path]
        )
        report(f"{name}, with all tests and effects", seconds, "s", target)
        report("  peak memory", megabytes, "MB", "<= 2000")


if __name__ == "__main__":
    logging.getLogger("refvar").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["speed", data]:
                speed(Path(data), Path(scratch))
            case ["size"]:
                size(Path(scratch))
            case _:
                sys.exit(__doc__)

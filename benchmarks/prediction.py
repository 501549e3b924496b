"""Accuracy, speed and memory of `predict` and of a saved model.

python benchmarks/prediction.py DATA [scores] [unseen] [speed] [memory]. DATA is the folder of the public data sets.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import duckdb
from measuring import best_seconds, report, run_measured
from scale import written

import refvar
from refvar.compare.counts import slot_counts
from refvar.predict.models import MODELS

LANGUAGE_MODEL = "FacebookAI/roberta-base"
EACH_FROM_THE_OTHER = (("wsj_human", "vareg_human"), ("vareg_human", "wsj_human"))
MENTIONS = 1_000_000
# Invented: the words before each gap, its role, and the words after it.
SENTENCES = [
    ("", "subject", "was born by the sea in 1815 ."),
    ("", "possessive", "mother kept a school for the town ."),
    ("A clockmaker hired", "object", "at the age of twelve ."),
    ("In the next year", "subject", "built a machine that could count ."),
    ("The town still keeps", "possessive", "notes in the library ."),
] * 2


def score(database: refvar.Database, source: str, learn_from: str, target: str = "", **options: Any) -> None:
    predicted = database.predict(source, learn_from, **options).set_index("slot")
    people = slot_counts(database._session.keep_open(), source)
    mean = refvar.jsd(predicted.loc[people.keys["slot"], people.forms], people.p).mean()
    what = f"{source} from {learn_from}" + "".join(f", {name}={value}" for name, value in options.items())
    print(f"{what:<84}{mean:>9.5f}{f'  (target: {target})' if target else ''}", flush=True)


def scores(database: refvar.Database, _: Path) -> None:
    score(database, "wsj_human", "wsj_human", using="wsj_gpt4")
    for experiment, other in EACH_FROM_THE_OTHER:
        for model in MODELS:
            score(database, experiment, experiment, model=model)
        score(database, experiment, experiment, blind=True)
        score(database, experiment, other)


def unseen(database: refvar.Database, _: Path) -> None:
    for (experiment, other), target in zip(EACH_FROM_THE_OTHER, ("<= 0.088", "<= 0.093"), strict=True):
        score(database, experiment, other, blind=True)
        score(database, experiment, other, target, blind=True, language_model=LANGUAGE_MODEL)
        for blind in (True, False):
            score(database, experiment, experiment, blind=blind, language_model=LANGUAGE_MODEL)
    for name in (None, LANGUAGE_MODEL):
        model = database.fit(["wsj_human", "vareg_human"], blind=True, language_model=name)
        print(f"\nfit --blind on both, language model {name}", model.sources, model.scores, sep="\n")


def speed(database: refvar.Database, folder: Path) -> None:
    """The peer predicts the same ten references, loaded beforehand, and learns from one experiment."""
    kinds = {"subject": "np-subj", "object": "np-obj", "possessive": "subj-det"}
    marked = "".join(
        f'<SENTENCE><STRING>{before}</STRING><REFERENCE ID="{number}" SYNCAT="{kinds[role]}"><ORIGINAL-REFEX>'
        f'<REFEX TYPE="name">Ada</REFEX></ORIGINAL-REFEX></REFERENCE><STRING>{after}</STRING></SENTENCE>'
        for number, (before, role, after) in enumerate(SENTENCES)
    )
    path = folder / "ten.xml"
    path.write_text(f'<TEXT ID="ada" TOPIC-ANIMACY="animate"><PARAGRAPH>{marked}</PARAGRAPH></TEXT>')
    database.load(path, "ten")
    text = " ".join(f"{before} ___ {after}" for before, _, after in SENTENCES)
    roles, model = [role for _, role, _ in SENTENCES], refvar.Predictor.bundled()
    ours = best_seconds(lambda: model.predict(text, "Ada Quill", roles=roles, animacy="human"), 10)
    theirs = best_seconds(lambda: database.predict("ten", "wsj_human", blind=True), 10)
    report(
        f"Ten gaps: db.predict ({theirs:.2f} s) over Predictor ({1000 * ours:.0f} ms)",
        theirs / ours,
        "x",
        ">= 30",
    )


def _give_text(path: Path) -> None:
    """A sentence of 200 characters for every four mentions."""
    with duckdb.connect(path) as connection:
        connection.execute(
            "UPDATE mention_records SET text = 'word', start_char = ordinal % 4 * 50, end_char = ordinal % 4 * 50 + 4"
            " WHERE source = 'big';"
            " INSERT INTO sentence_records SELECT DISTINCT source, document, paragraph, sentence,"
            " repeat('word of the Text ', 10) || md5(document || sentence) FROM mention_records WHERE source = 'big'"
        )


def memory(_: refvar.Database, folder: Path) -> None:
    command = [sys.executable, "-m", "refvar"]
    mentions = written(folder / "positions.parquet", MENTIONS, ready=False)
    run_measured([*command, "init", "--data", Path(sys.argv[1]).resolve()], folder)
    run_measured([*command, "load", mentions, "--name", "big"], folder)
    os.environ["REFVAR_MEMORY_LIMIT"] = "1GB"
    for kind in ("without text", "with text"):
        if kind == "with text":
            _give_text(folder / "refvar.duckdb")
        for options in (["--learn-from", "wsj_human"], ["--saved", "bundled"]):
            seconds, peak = run_measured(
                [*command, "predict", "big", *options, "--output", "out.csv"], folder
            )
            report(
                f"A million simulated mentions {kind}, {options[0]} ({seconds:.0f} s)", peak, "MB", "< 2000"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, unseen, speed, memory)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    with refvar.connect(":memory:") as opened, tempfile.TemporaryDirectory() as scratch:
        opened.init(sys.argv[1])
        for name in sys.argv[2:] or parts:
            parts[name](opened, Path(scratch))

"""Rewrite data/realiser.json from the public corpora: python data/update_realiser.py DIR

It needs spaCy's en_core_web_sm, for the roles of WebNLG. Run it again after update_predictor.py, or a change of rules.
"""

import sys
from pathlib import Path

import refvar
from refvar.realise.corpus import corpus_jobs
from refvar.realise.fitting import examples_in, fit_effects
from refvar.realise.template import Job
from refvar.realise.words import words_at

CREDIT = (
    "Fitted by refvar on GUM (Amir Zeldes and the GUM annotators) and on the enriched WebNLG (Thiago Castro Ferreira, "
    "Diego Moussallem, Emiel Krahmer and Sander Wubben, after Claire Gardent and others)."
)


def corpora_in(folder: Path) -> dict[str, list[Job]]:
    with refvar.connect(":memory:") as database:
        database.load(folder / "webnlg", "webnlg", keep=["singleton"], parse="en_core_web_sm")
        database.load(folder / "gum", "gum")
        store = database._session.keep_open()
        return {source: corpus_jobs(store, source, words_at(None)) for source in ("webnlg", "gum")}


if __name__ == "__main__":
    model = refvar.Predictor.bundled()
    examples = examples_in(corpora_in(Path(sys.argv[1])), model._model, model._shares)
    fit_effects(examples).save(Path(__file__).parent / "realiser.json", CREDIT)

"""Runs an analysis of any source, under a name that a later run of the same replaces."""

from refvar.db.connection import Store
from refvar.db.results import Run, run_name, save_run
from refvar.db.sources import corpus_of, experiments_on, kind_of
from refvar.errors import RefvarError
from refvar.papers.aligned import read_aligned
from refvar.papers.hypotheses import run_hypotheses
from refvar.papers.training import Evaluation, Settings, evaluate_learners


def store_training(store: Store, source: str, against: str | None, settings: Settings) -> str:
    """`against` gives the parallel distributions. It defaults to a human experiment on the source."""
    own = [source] if kind_of(store, source) != "corpus" else experiments_on(store, source, "human")
    if against is not None and against not in (*own, *experiments_on(store, source)):
        raise RefvarError(f"{against} is not an experiment on {source}.")
    experiment = against or next(iter(own), None)
    evaluation, run = Evaluation(store, source, experiment, settings), run_name(store, "train", source)
    recorded = evaluation.recorded() | {"against": experiment}
    save_run(
        store, run, {source, experiment or source}, settings.seed, recorded, evaluate_learners(evaluation)
    )
    return run


def hypotheses_run(store: Store, experiment: str, llm: str | None, seed: int) -> Run:
    data, run = read_aligned(store, experiment, llm), run_name(store, "hypotheses", experiment)
    sources = {str(corpus_of(store, experiment)), experiment, llm or experiment}
    return Run(
        run,
        sorted(sources),
        seed,
        {"llm": llm, "left_out": data.notices},
        [run_hypotheses(store, data, seed)],
    )

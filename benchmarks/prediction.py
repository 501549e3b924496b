"""Mean JSD per slot of each way to predict, held out by text. Give the folder of the public data sets."""

import argparse
import time
from typing import Any

import refvar
from refvar.analysis.counts import slot_counts
from refvar.analysis.prediction.predicting import MODELS, predict
from refvar.maths.divergence import jsd
from refvar.store.connection import Store


def score(store: Store, source: str, learn_from: str, target: str = "", **options: Any) -> None:
    start = time.perf_counter()
    predicted = predict(store, source, learn_from, **options).set_index("slot")
    seconds = time.perf_counter() - start
    people = slot_counts(store, source)
    mean = jsd(predicted.loc[people.keys["slot"], people.forms], people.p).mean()
    what = f"{source} from {learn_from}" + "".join(f", {name}={value}" for name, value in options.items())
    print(f"{what:<64}{mean:>8.4f}{seconds:>7.1f} s{f'  (target: {target})' if target else ''}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="without it, the bundled tallies, which have no text")
    with refvar.connect(":memory:") as database:
        database.init(parser.parse_args().data)
        store = database._store()
        score(store, "wsj_human", "wsj_human", "<= 0.068")
        score(store, "wsj_human", "wsj_human", "<= 0.060", using="wsj_gpt4")
        score(store, "wsj_human", "wsj_human", blind=True)
        score(store, "wsj_human", "wsj_human", blind=True, using="wsj_gpt4")
        score(store, "vareg_human", "vareg_human")
        score(store, "vareg_human", "vareg_human", blind=True)
        score(store, "vareg_human", "wsj_human")
        score(store, "wsj_human", "vareg_human")
        score(store, "wsj_human", "wsj_human", model="logistic", using="wsj_gpt4")
        for experiment in ("wsj_human", "vareg_human"):
            for model in list(MODELS)[1:]:
                score(store, experiment, experiment, model=model)

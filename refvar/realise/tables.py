"""The tables of `refvar realise`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from refvar.errors import RefvarError
from refvar.realise.drawing import Plan
from refvar.realise.template import Job

MAX_GAPS_DRAWN = 2_000_000


def versions_table(
    jobs: Sequence[Job], plans: Iterable[Plan], versions: int, seed: int, by_gap: bool
) -> pd.DataFrame:
    if (total := versions * sum(len(job.template.gaps) for job in jobs)) > MAX_GAPS_DRAWN:
        raise RefvarError(
            f"That is {total:,} gaps to fill, and the limit is {MAX_GAPS_DRAWN:,}. Ask for fewer versions."
        )
    rows: list[dict[str, Any]] = []
    for number, (job, plan) in enumerate(zip(jobs, plans, strict=True)):
        # Each template has its own stream, so asking for more versions leaves the earlier ones as they were.
        random = np.random.default_rng([seed, number])
        for version in range(1, versions + 1):
            done, keys = plan.written(plan.draw(random)), {"template": job.name, "version": version}
            if not by_gap:
                rows.append(keys | {"text": done.text})
                continue
            for gap, drawn in enumerate(done.drawn):
                original = job.originals[gap]._asdict() if job.originals else {}
                rows.append(keys | {"gap": gap} | drawn._asdict() | original)
    return pd.DataFrame(rows)

"""What corpora add to a predictor's shares: the effects of competitors and of earlier choices, and short names."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from refvar.files.outputs import write_text
from refvar.maths.divergence import Floats
from refvar.predict.models.regression import CueModel
from refvar.realise.context import Context
from refvar.realise.template import DESCRIPTION, DRAWN, PRONOUN, SHORT_NAME
from refvar.resources import DATA

BUNDLED = DATA / "realiser.json"
# A gap's choice is three questions in turn. The last needs no predictor, since the experiments have no short names.
QUESTIONS = (PRONOUN, DESCRIPTION, SHORT_NAME)
SENTENCES_OF_COMPETITION = 3
FARTHEST = 4
HAS_OTHERS = "has_other_referents"


def _competitor(context: Context, gap: int, antecedent: int) -> str:
    if context.rivals(gap, context.sentences[gap] - SENTENCES_OF_COMPETITION):
        return "matching"
    return "other" if gap - antecedent > 1 else "none"


def cues_of(context: Context, odds: Floats) -> dict[str, Any]:
    """For each gap, what is known before any draw. `odds` has the predictor's log odds for the first two questions."""
    rows = []
    for number, (gap, antecedent) in enumerate(zip(context.gaps, context.antecedents, strict=True)):
        earlier = number if antecedent is None else antecedent
        animacy = context.referents[number].animacy
        rows.append(
            (
                _competitor(context, number, earlier),
                str(min(FARTHEST, context.sentences[number] - context.sentences[earlier])),
                f"{animacy} {gap.role}" if animacy and gap.role else None,
                context.gaps[earlier].role,
            )
        )
    labels = zip(
        ("competitor", "sentences_back", "animacy_and_role", "role_before"),
        np.array(rows, object).T,
        strict=True,
    )
    return dict(labels) | {
        HAS_OTHERS: np.full(len(rows), float(len({gap.referent for gap in context.gaps}) > 1)),
        "log_sentences": np.full(len(rows), np.log1p(context.sentences[-1])),
        f"odds_of_{PRONOUN}": odds[:, 0],
        f"odds_of_{DESCRIPTION}": odds[:, 1],
    }


@dataclass(frozen=True)
class Effects:
    """A regression of yes against no for each question."""

    regressions: Mapping[str, CueModel]

    def chances(self, cues: Mapping[str, Any]) -> Floats:
        """By question, gap and earlier choice. For a pronoun that is the last one, and else the last but pronouns."""
        gaps = len(cues["competitor"])
        rows = {name: np.repeat(values, len(DRAWN)) for name, values in cues.items()}
        rows["earlier_choice"] = np.tile(np.array(DRAWN, object), gaps)
        return np.array([self.regressions[question](rows)[:, 0].reshape(gaps, -1) for question in QUESTIONS])

    def save(self, path: Path, credit: str) -> None:
        written = {question: regression.written() for question, regression in self.regressions.items()}
        write_text(path, json.dumps({"credit": credit, **written}, indent=1) + "\n")


@cache
def bundled_effects() -> Effects:
    written = json.loads(BUNDLED.read_text("utf-8"))
    return Effects({question: CueModel.read(written[question]) for question in QUESTIONS})

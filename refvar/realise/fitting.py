"""Learns the effects from what the authors of corpora chose, where the rules would have left the choice open."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from refvar.maths.divergence import Floats
from refvar.predict.models.regression import CueModel, Design, Regression, Slope
from refvar.predict.models.saved import SavedModel
from refvar.realise.context import Context
from refvar.realise.effects import HAS_OTHERS, QUESTIONS, Effects, cues_of
from refvar.realise.planning import Predict, contexts_and_odds
from refvar.realise.referents import telling_words, telling_words_in_gap
from refvar.realise.rules import options_for
from refvar.realise.template import DESCRIPTION, FORM_OF, NAME, PRONOUN, SHORT_NAME, Job
from refvar.realise.words import words_at

PENALTY = 1.0
# In place of a question, for a later mention whose pronoun the rules settle.
FORCED, FORBIDDEN = "forced", "forbidden"
# In log odds, and as a share of a corpus's later mentions.
SHIFTS, TOLERATED_SHORTFALL = np.linspace(0, 2, 41), 0.04


def _examples(job: Job, context: Context, odds: Floats) -> Iterator[dict[str, Any]]:
    """A row for each question that a gap answers. Any named referent could have been described, or shortened."""
    cues, histories = cues_of(context, odds), defaultdict[str, list[str]](list)
    options = options_for(context, (), is_lenient=True)
    for number, (gap, original) in enumerate(zip(context.gaps, job.originals, strict=True)):
        history, choices = histories[gap.referent], options[number].choices
        names = context.referents[number].wordings.get(NAME, [])
        full = len(telling_words(names[0], context.words)) if names else 0
        written = telling_words_in_gap(original.original_text, context.words)
        choice = (
            SHORT_NAME if original.original_form == NAME and len(written) < full else original.original_form
        )
        is_lexical = NAME in choices and NAME in history and choice != PRONOUN
        is_asked = {
            PRONOUN: PRONOUN in choices and len(choices) > 1,
            DESCRIPTION: is_lexical,
            SHORT_NAME: is_lexical and choice != DESCRIPTION and full > 1,
        }
        if history and not is_asked[PRONOUN]:
            yield {
                "question": FORCED if FORM_OF[choices[0]] == PRONOUN else FORBIDDEN,
                "is_yes": choice == PRONOUN,
            }
        for question in filter(is_asked.__getitem__, QUESTIONS):
            earlier = next(one for one in reversed(history) if question == PRONOUN or one != PRONOUN)
            own = {name: values[number] for name, values in cues.items()}
            yield own | {"earlier_choice": earlier, "question": question, "is_yes": choice == question}
        history.append(choice)


def examples_in(corpora: Mapping[str, Sequence[Job]], model: SavedModel, predict: Predict) -> pd.DataFrame:
    return pd.DataFrame(
        row | {"corpus": corpus, "document": job.name}
        for corpus, jobs in corpora.items()
        for job, read in zip(jobs, contexts_and_odds(jobs, model, predict, words_at(None)), strict=True)
        for row in _examples(job, *read)
    )


def _calibrated(regression: CueModel, examples: pd.DataFrame) -> CueModel:
    """The rules forbid more of the authors' pronouns than they force, so the open gaps make up for some.

    That costs variety, so it is the least shift that will do. A text about one referent loses no pronouns to
    competitors, and gets none.
    """
    later = examples[examples["question"].isin([PRONOUN, FORCED, FORBIDDEN])]
    corpus, odds = pd.factorize(later["corpus"])[0], logit(regression(later)[:, 0])

    def worst_shortfall(shift: float) -> float:
        is_open, is_forced = later["question"] == PRONOUN, later["question"] == FORCED
        chances = np.where(is_open, expit(odds + shift * later[HAS_OTHERS]), is_forced)
        return float(
            (np.bincount(corpus, later["is_yes"].to_numpy(float) - chances) / np.bincount(corpus)).max()
        )

    shift = next((one for one in SHIFTS if worst_shortfall(one) <= TOLERATED_SHORTFALL), SHIFTS[-1])
    term = Slope(low=0, high=1, mean=0, scores=np.array([shift, -shift]) / 2)
    return replace(regression, terms=regression.terms | {HAS_OTHERS: term})


def fit_effects(examples: pd.DataFrame) -> Effects:
    regressions = {}
    for question in QUESTIONS:
        own = examples[examples["question"] == question]
        unused = [f"odds_of_{other}" for other in QUESTIONS[:2] if other != question]
        design = Design(own.drop(columns=["question", "is_yes", "corpus", "document", HAS_OTHERS, *unused]))
        answers = np.column_stack([own["is_yes"], ~own["is_yes"]]).astype(float)
        regressions[question] = design.model(Regression(design.matrix, answers).fit(PENALTY).coefficients())
    return Effects(regressions | {PRONOUN: _calibrated(regressions[PRONOUN], examples)})

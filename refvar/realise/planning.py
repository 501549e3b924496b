"""Sets the rules beside a predictor, which reads each referent's gaps as a text about that referent alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from refvar.arguments import listed, names_in
from refvar.errors import check_choice
from refvar.maths.divergence import SMOOTHING, Floats
from refvar.predict.gapped_text import GappedText
from refvar.predict.models.saved import SavedModel
from refvar.realise.context import Context
from refvar.realise.drawing import Plan
from refvar.realise.effects import Effects, bundled_effects, cues_of
from refvar.realise.referents import Referent, plain, referents_of
from refvar.realise.rules import options_for
from refvar.realise.template import DESCRIPTION, FORM_OF, NAME, PRONOUN, SHORT_NAME, Job, Template, named
from refvar.realise.words import Words

# Only a language model reads the names. Without one, a template gives the same texts whoever it is about.
STAND_IN = "Somebody"
TEXTS_A_QUERY = 500

# Gives each text's shares, with a row a gap and a column a form.
Predict = Callable[[tuple[GappedText, ...]], list[Floats]]


def _texts_of(
    template: Template, referents: Mapping[str, Referent], model: SavedModel
) -> dict[str, GappedText]:
    """For each referent with more than one gap."""
    names = {
        key: plain(one.introduction) if model.language_model else STAND_IN for key, one in referents.items()
    }
    texts = {}
    for key, referent in referents.items():
        roles = tuple(gap.role for gap in template.gaps if gap.referent == key)
        if len(roles) > 1:
            pieces = [[template.pieces[0]]]
            for gap, piece in zip(template.gaps, template.pieces[1:], strict=True):
                if gap.referent == key:
                    pieces.append([piece])
                else:
                    pieces[-1] += [names[gap.referent], piece]
            between = tuple("".join(parts).replace("_", " ") for parts in pieces)
            texts[key] = GappedText(
                between, names[key] if model.language_model else "", roles, referent.animacy
            )
    return texts


def log_odds(shares: Floats, model: SavedModel) -> Floats:
    """Of a pronoun against the rest, and of a description against a name. Unknown if the model's forms merge them."""
    forms = {fine: model.form_mapping.get(fine) for fine in (NAME, DESCRIPTION, PRONOUN)}

    def odds(yes: str, no: Sequence[str]) -> Floats:
        sides = [{forms[fine] for fine in side} - {None} for side in ([yes], no)]
        if not all(sides) or sides[0] & sides[1]:
            return np.full(len(shares), np.nan)
        above, below = (
            shares[:, [form in side for form in model.forms]].sum(axis=1) + SMOOTHING for side in sides
        )
        return np.log(above / below)

    return np.column_stack([odds(PRONOUN, [NAME, DESCRIPTION]), odds(DESCRIPTION, [NAME])])


def contexts_and_odds(
    jobs: Sequence[Job], model: SavedModel, predict: Predict, words: Words
) -> Iterator[tuple[Context, Floats]]:
    casts = []
    for job in jobs:
        with named(job.name):
            casts.append(referents_of(job.template, job.referents, words))
    texts = [_texts_of(job.template, cast, model) for job, cast in zip(jobs, casts, strict=True)]
    every = tuple(text for own in texts for text in own.values())
    batches = (every[start : start + TEXTS_A_QUERY] for start in range(0, len(every), TEXTS_A_QUERY))
    shares = chain.from_iterable(map(predict, batches))
    for job, cast, own in zip(jobs, casts, texts, strict=True):
        odds = np.full((len(job.template.gaps), 2), np.nan)
        for key in own:
            odds[[gap.referent == key for gap in job.template.gaps]] = log_odds(next(shares), model)
        yield Context(job.template, cast, words), odds


def plans_for(
    jobs: Sequence[Job],
    model: SavedModel,
    predict: Predict,
    words: Words,
    without: str | Sequence[str] = (),
    effects: Effects | None = None,
) -> Iterator[Plan]:
    left_out = {form.lower() for form in names_in(list(map(str, listed(without or ()))))}
    for form in left_out:
        check_choice("form", form, FORM_OF)
    left_out |= {SHORT_NAME} if NAME in left_out else set()
    for job, (context, odds) in zip(jobs, contexts_and_odds(jobs, model, predict, words), strict=True):
        with named(job.name):
            options = options_for(context, left_out, is_lenient=bool(job.originals))
            plan = Plan(
                job.template, context, options, (effects or bundled_effects()).chances(cues_of(context, odds))
            )
        yield plan

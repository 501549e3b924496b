"""`Predictor.sample`: a text about one subject as a template, with wordings by the predictor's own forms."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from refvar.errors import RefvarError
from refvar.maths.divergence import Floats
from refvar.predict.gapped_text import GappedText
from refvar.predict.models.saved import SavedModel
from refvar.realise.context import Context
from refvar.realise.drawing import Plan
from refvar.realise.effects import bundled_effects, cues_of
from refvar.realise.neighbours import Neighbours
from refvar.realise.planning import log_odds
from refvar.realise.referents import Referent, Wording, animacy_of, in_role, read_pronoun, referent_with
from refvar.realise.rules import options_for
from refvar.realise.sentences import Sentences
from refvar.realise.template import DESCRIPTION, NAME, PRONOUN, ROLES, Gap, Template
from refvar.realise.words import PERSON, SUBJECT, Pronoun, Words, words_at

log = logging.getLogger("refvar")

Wordings = Mapping[str, Wording]


class Sample(NamedTuple):
    """A form for each gap, and the text with its gaps filled if wordings were given."""

    forms: list[str]
    text: str | None


def _check(wordings: Wordings, text: GappedText, possible: list[str], forms: list[str]) -> None:
    if not isinstance(wordings, Mapping) or not set(possible) <= set(wordings) <= set(forms):
        advice = " If the subject has no name, give has_name=False." if NAME in possible else ""
        raise RefvarError(
            f"wordings must be a dict with the words for each of {', '.join(possible)}.{advice}"
        )
    for form, role in ((form, role) for form in possible for role in text.roles):
        wording = wordings[form]
        if not isinstance(wording.get(role or "") if isinstance(wording, Mapping) else wording, str):
            raise RefvarError(
                f"The wordings for {form} have none for a gap whose role is {role or 'not given'}."
            )
    if set(text.roles) - set(ROLES) and any(isinstance(wording, str) for wording in wordings.values()):
        log.warning(
            "Give each gap's role. Without one, it is never a possessive, and may be in the wrong case."
        )


def _pronoun(wording: Wording, text: GappedText, is_pronouns_own: bool) -> Pronoun:
    """A form that takes in more than pronouns may have any wording, and the empty one has no cases."""
    words = words_at(None)
    found = read_pronoun(wording, words) if wording else None
    if not isinstance(wording, str):
        return found or Pronoun(PERSON, wording)
    if (
        not found
        and wording
        and is_pronouns_own
        and (declined := [role for role in ROLES[1:] if role in text.roles])
    ):
        raise RefvarError(
            f"Cannot tell the {declined[0]} of {wording!r}. "
            "Give he, she, it or they, or a dict with a wording for each role."
        )
    as_given = {
        role or "": in_role(wording, role, Referent({}, None, None), words) or "" for role in text.roles
    }
    return Pronoun(found.kind, {**as_given, **found.by_case}) if found else Pronoun(PERSON, as_given)


def _with_plain_roles(template: Template, referent: Referent, words: Words) -> Template:
    neighbours = Neighbours(Sentences(template, words), template.gaps, [referent] * len(template.gaps), words)
    gaps = (
        gap if gap.role in ROLES else replace(gap, role=neighbours.plain_role(number))
        for number, gap in enumerate(template.gaps)
    )
    return Template(template.pieces, tuple(gaps))


def sampled(
    text: GappedText,
    wordings: Wordings | None,
    has_name: bool,
    shares: Floats,
    model: SavedModel,
    random: np.random.Generator,
) -> Sample:
    words, mapping = words_at(None), model.form_mapping
    form_of = {
        fine: mapping[fine]
        for fine in (NAME, DESCRIPTION, PRONOUN)
        if fine in mapping and (has_name or fine != NAME)
    }
    # A user's own inventory may have forms that the rules do not know, such as zero.
    further = [form for form in model.forms if form not in (*form_of.values(), mapping.get(NAME))]
    given: Wordings = {form: {role or "": "_" for role in (SUBJECT, *text.roles)} for form in model.forms}
    if wordings is not None:
        possible = [form for form in model.forms if form in (*form_of.values(), *further)]
        _check(wordings, text, possible, model.forms)
        given = wordings
    own = {fine: [given[form]] for fine, form in form_of.items()}
    is_pronouns_own = mapping.get(PRONOUN) not in (mapping.get(NAME), mapping.get(DESCRIPTION))
    pronoun = _pronoun(own.pop(PRONOUN)[0], text, is_pronouns_own) if PRONOUN in own else None
    referent = referent_with(own, pronoun, text.animacy or animacy_of(pronoun), words)
    template = Template(
        text.pieces, tuple(Gap("", role, f"Gap {number}") for number, role in enumerate(text.roles))
    )
    # A pronoun that refvar declines is written only where its case is known.
    word, are_plain = given.get(form_of.get(PRONOUN, "")), all(isinstance(one, str) for one in given.values())
    is_declined = are_plain and words.pronoun(str(word).lower()) is not None
    if is_declined and set(text.roles) - set(ROLES):
        template = _with_plain_roles(template, referent, words)
    context = Context(template, {"": referent}, words)
    options = options_for(context, (), is_lenient=True, needs_roles=is_declined)
    plan = Plan(
        template, context, options, bundled_effects().chances(cues_of(context, log_odds(shares, model)))
    )
    drawn = plan.draw(random)
    forms = [form_of[one.form] for one in drawn]
    for number in range(1, len(drawn)) if further else ():
        if (form := model.forms[random.choice(len(model.forms), p=shares[number])]) in further:
            wording = in_role(given[form], text.roles[number], referent, words) or ""
            forms[number], drawn[number] = form, drawn[number]._replace(text=wording)
    return Sample(forms, None if wordings is None else plan.written(drawn).text)

"""A text with gaps such as {ada:subject}."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from refvar.errors import RefvarError
from refvar.predict.gapped_text import MAX_CHARACTERS, MAX_GAPS
from refvar.realise.words import OBJECT, POSSESSIVE, REFLEXIVE, SUBJECT

NAME, SHORT_NAME, DESCRIPTION, PRONOUN = DRAWN = ("name", "short_name", "description", "pronoun")
# What a gap can become, and the form that each counts as.
FORM_OF = {NAME: NAME, SHORT_NAME: NAME, DESCRIPTION: DESCRIPTION, PRONOUN: PRONOUN, REFLEXIVE: PRONOUN}
ROLES = (SUBJECT, OBJECT, POSSESSIVE)
MAX_REFERENTS = 300

_MARKUP = re.compile(r"\{\{|\}\}|\{([^{}\n]*)\}|[{}]")
_POSSESSIVE_MARKER = re.compile(r"['\u2019]s\b")


@dataclass(frozen=True)
class Gap:
    referent: str
    role: str | None
    # For messages.
    place: str
    fixed: str | None = None


@dataclass(frozen=True)
class Template:
    # The text before each gap, and then after the last.
    pieces: tuple[str, ...]
    gaps: tuple[Gap, ...]

    @property
    def referents(self) -> list[str]:
        return list(dict.fromkeys(gap.referent for gap in self.gaps))


class Original(NamedTuple):
    """What the author wrote in a gap."""

    mention: str
    original_form: str
    original_text: str


@dataclass(frozen=True)
class Job:
    """A template to fill."""

    name: str
    template: Template
    referents: Any
    # By gap, if the template comes from a corpus.
    originals: tuple[Original, ...] = ()


@contextmanager
def named(name: str) -> Iterator[None]:
    """Says in an error which of several templates it is about."""
    try:
        yield
    except RefvarError as error:
        if name:
            raise RefvarError(f"Template {name}: {error}") from error
        raise


def _gap(inside: str | None, place: str) -> Gap:
    if inside is None:
        raise RefvarError(
            f"{place}: this brace has no partner on its line. For the brace itself, write it twice."
        )
    referent, *labels = (part.strip() for part in inside.split(":"))
    if not referent or len(labels) > 2:
        raise RefvarError(f"{place}: write a gap as {{referent:role}}, or {{referent:role:form}}.")
    role, fixed = (label.lower() or None for label in [*labels, "", ""][:2])
    for what, label, accepted in (("role", role, ROLES), ("form", fixed, FORM_OF)):
        if label and label not in accepted:
            raise RefvarError(f"{place}: unknown {what} {label!r}. Accepted: {', '.join(accepted)}.")
    if fixed == PRONOUN and not role:
        raise RefvarError(f"{place}: a pronoun needs the gap's role.")
    return Gap(referent, role, place, fixed)


def read_template(text: str) -> Template:
    if not isinstance(text, str):
        raise RefvarError(f"Give one template as a string, not a {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise RefvarError(f"A template may have {MAX_CHARACTERS:,} characters.")
    pieces, gaps, read_to = [""], list[Gap](), 0
    for found in _MARKUP.finditer(text):
        pieces[-1] += text[read_to : found.start()]
        read_to = found.end()
        if found[0] in ("{{", "}}"):
            pieces[-1] += found[0][0]
            continue
        line, column = (
            text.count("\n", 0, found.start()) + 1,
            found.start() - text.rfind("\n", 0, found.start()),
        )
        gap = _gap(found[1], f"{found[0][:60]} at line {line}, column {column}")
        if marker := _POSSESSIVE_MARKER.match(text, read_to):
            if gap.role != POSSESSIVE:
                raise RefvarError(
                    f"{gap.place}: before {marker[0]}, write {{{gap.referent}:possessive}}, or spell out the verb."
                )
            read_to = marker.end()
        elif gap.role == POSSESSIVE and re.match(r"['\u2019] \w", text[read_to : read_to + 3]):
            read_to += 1
        pieces.append("")
        gaps.append(gap)
        if len(gaps) > MAX_GAPS:
            raise RefvarError(f"A template may have {MAX_GAPS:,} gaps.")
    pieces[-1] += text[read_to:]
    template = Template(tuple(pieces), tuple(gaps))
    if not gaps:
        raise RefvarError("The template has no gaps. Write each as {referent:role}, as in {ada:subject}.")
    if len(template.referents) > MAX_REFERENTS:
        raise RefvarError(f"A template may have {MAX_REFERENTS} referents.")
    return template

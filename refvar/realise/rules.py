"""Which forms each gap may take, so that a reader finds the intended referent. Nothing here depends on a draw."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from refvar.errors import RefvarError
from refvar.realise.context import Context
from refvar.realise.template import DESCRIPTION, FORM_OF, NAME, PRONOUN, SHORT_NAME
from refvar.realise.words import OBJECT, SUBJECT, THING

FIXED, FIRST, BOUND, PREDICATE = "fixed", "first mention", "bound in its clause", "predicate"


@dataclass(frozen=True)
class Options:
    choices: tuple[str, ...]
    # The rule that decided, for the caller to read.
    why: str
    # "Her own", where "her" could be someone else's.
    adds_own: bool = False


class _Rules:
    def __init__(
        self, context: Context, without: Collection[str], is_lenient: bool, needs_roles: bool
    ) -> None:
        self.context, self.without, self.needs_roles = context, without, needs_roles
        self.bound = {
            gap: form
            for gap, form in context.clauses.bound().items()
            if form == DESCRIPTION
            or (form not in without and (context.referents[gap].pronoun or not is_lenient))
        }
        # For each sentence and pronoun, the referents that have it.
        self.holders: dict[tuple[int, str], set[str]] = defaultdict(set)
        # For each referent, its first gap that can say who it is.
        self.introductions: dict[str, int] = {}
        for number, gap in enumerate(context.gaps):
            if FORM_OF.get(gap.fixed or self.bound.get(number, "")) == PRONOUN:
                self._holders(number).add(gap.referent)
            else:
                self.introductions.setdefault(gap.referent, number)

    def _holders(self, gap: int) -> set[str]:
        pronoun = self.context.referents[gap].pronoun
        return self.holders[
            self.context.sentences[gap], next(iter(pronoun.by_case.values())) if pronoun else ""
        ]

    def lexical(self, gap: int, *wanted: str) -> tuple[str, ...]:
        wordings = self.context.referents[gap].wordings
        return tuple(choice for choice in wanted if choice in wordings and choice not in self.without)

    def names(self, gap: int) -> tuple[str, ...]:
        return self.lexical(gap, NAME, SHORT_NAME) or self.lexical(gap, DESCRIPTION)

    def later_names(self, gap: int) -> tuple[str, ...]:
        """A full name twice in a sentence reads as two people, so the second is short if it can be."""
        introduction = self.context.gaps[self.introductions.get(self.context.gaps[gap].referent, gap)]
        is_named_again = self.context.is_repeated(gap) and introduction.fixed in (None, NAME)
        return (is_named_again and self.lexical(gap, SHORT_NAME)) or self.names(gap)

    def _bound_options(self, gap: int, form: str) -> Options:
        context = self.context
        if form == DESCRIPTION:
            return Options(self.lexical(gap, DESCRIPTION) or self.names(gap), PREDICATE)
        rivals, settings = context.rivals(gap, context.sentences[gap]), context.words.preposition_of_setting
        nearest_rival = max(
            (one for one in rivals if context.text.beside(one, -1).word not in settings), default=0
        )
        is_doubtful = context.referents[gap].kind != THING and nearest_rival > (context.antecedents[gap] or 0)
        has_own = context.text.beside(gap, 1).word in context.words.own
        return Options((form,), BOUND, form == PRONOUN and is_doubtful and not has_own)

    def options(self, number: int) -> Options:
        context, gap = self.context, self.context.gaps[number]
        if gap.fixed:
            return Options((gap.fixed,), FIXED)
        if self.introductions.get(gap.referent) == number:
            return Options(self.names(number)[:1], FIRST)
        if number in self.bound:
            return self._bound_options(number, self.bound[number])
        is_repeated = context.is_repeated(number)
        if is_repeated or context.needs_a_name(number):
            lexical = self.later_names(number)
        else:
            lexical = self.lexical(number, NAME, SHORT_NAME, DESCRIPTION)
        if PRONOUN in self.without:
            return Options(lexical, "pronoun is left out")
        if self.needs_roles and not gap.role:
            return Options(lexical, "has no role")
        if objection := context.objection(number):
            return Options(lexical, objection)
        if self._holders(number) - {gap.referent}:
            return Options(lexical, "pronoun is taken")
        self._holders(number).add(gap.referent)
        if is_repeated and gap.role:
            return Options((PRONOUN,), "repeated in its sentence")
        return Options((*lexical, PRONOUN), "free")


def options_for(
    context: Context, without: Collection[str], *, is_lenient: bool = False, needs_roles: bool = True
) -> list[Options]:
    """With `is_lenient`, a gap whose referent lacks the form that the rules call for gets one that it has."""
    rules = _Rules(context, without, is_lenient, needs_roles)
    options = list(map(rules.options, range(len(context.gaps))))
    # "She told Mary that Ada would go" is about three women.
    for number in reversed(range(len(options))):
        if (earlier := context.antecedents[number]) is not None and context.is_repeated(number):
            forms = {FORM_OF[choice] for choice in options[number].choices}
            is_named_again = forms != {PRONOUN} and options[number].why != PREDICATE
            is_open = options[earlier].why not in (FIXED, FIRST, BOUND, PREDICATE)
            if is_named_again and is_open and context.gaps[earlier].role in (SUBJECT, OBJECT):
                options[earlier] = Options(rules.later_names(earlier), "named again in its sentence")
    for number, (gap, referent) in enumerate(zip(context.gaps, context.referents, strict=True)):
        if not options[number].choices:
            if not is_lenient:
                raise RefvarError(f"{gap.place}: the forms that are left out leave none for this gap.")
            options[number] = Options(([*referent.wordings, PRONOUN][0],), "has no other form")
    return options

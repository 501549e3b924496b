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
    def __init__(self, context: Context, without: Collection[str], needs_roles: bool) -> None:
        self.context, self.without, self.needs_roles = context, without, needs_roles
        # For each sentence and pronoun, the referents that have it.
        self.holders: dict[tuple[int, str], set[str]] = defaultdict(set)
        self.introduced: set[str] = set()
        for number, gap in enumerate(context.gaps):
            if FORM_OF.get(gap.fixed or context.bound.get(number, "")) == PRONOUN:
                self._holders(number).add(gap.referent)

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

    def options(self, number: int) -> Options:
        context, gap = self.context, self.context.gaps[number]
        is_new = gap.referent not in self.introduced
        if FORM_OF.get(gap.fixed or "") != PRONOUN:
            self.introduced.add(gap.referent)
        if gap.fixed:
            return Options((gap.fixed,), FIXED)
        antecedent = context.antecedents[number]
        bound = context.bound.get(number)
        if bound == DESCRIPTION:
            return Options(self.lexical(number, DESCRIPTION) or self.names(number), PREDICATE)
        if antecedent is not None and bound and bound not in self.without:
            if is_new:
                self.introduced.remove(gap.referent)
            rivals = context.rivals(number, context.sentences[number])
            is_doubtful = (
                bound == PRONOUN
                and context.referents[number].kind != THING
                and max(rivals, default=0) > antecedent
            )
            has_own = context.syntax.beside(number, 1).word in context.words.own
            return Options((bound,), BOUND, is_doubtful and not has_own)
        if is_new:
            return Options(self.names(number)[:1], FIRST)
        is_repeated = antecedent is not None and context.sentences[antecedent] == context.sentences[number]
        follows_article = context.words.is_article(context.syntax.beside(number, -1).word)
        lexical = (
            self.names(number)
            if is_repeated or follows_article
            else self.lexical(number, NAME, SHORT_NAME, DESCRIPTION)
        )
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
    """With `is_lenient`, a bound gap whose referent has no pronoun gets a name, and is no error."""
    if is_lenient:
        context.bound = {gap: form for gap, form in context.bound.items() if context.referents[gap].pronoun}
    rules = _Rules(context, without, needs_roles)
    options = list(map(rules.options, range(len(context.gaps))))
    # "She told Mary that Ada would go" is about three women.
    for number in reversed(range(len(options))):
        earlier = context.antecedents[number]
        if earlier is not None and context.sentences[earlier] == context.sentences[number]:
            forms = {FORM_OF[choice] for choice in options[number].choices}
            is_named_again = forms != {PRONOUN} and options[number].why != PREDICATE
            is_open = options[earlier].why not in (FIXED, FIRST, BOUND, PREDICATE)
            if is_named_again and is_open and context.gaps[earlier].role in (SUBJECT, OBJECT):
                options[earlier] = Options(rules.names(earlier), "named again in its sentence")
    for gap, own in zip(context.gaps, options, strict=True):
        if not own.choices:
            raise RefvarError(f"{gap.place}: the forms that are left out leave none for this gap.")
    return options

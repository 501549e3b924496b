"""Labels an answer in another language than English, but only by wordings that the corpus or the study vouches for."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from refvar.labels.referent import Original
from refvar.labels.rules import CERTAIN, FORMS, Verdict
from refvar.labels.words import PRONOUNS, is_english

CORPUS_RULES = "rules:corpus-1"
# It is stored, so that a review lists the answer, and it counts as no form.
UNLABELLED = Verdict("", True, 0)
PART_OF_A_NAME = 0.8
FEW_WORDS = 100


def _plain(wording: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", wording).casefold().strip(" .,;:!?\"'").split())


def are_english(texts: Iterable[str], pronouns: Iterable[str]) -> bool:
    """Short texts say little, and then the pronouns that are listed for them decide."""
    known = [word in PRONOUNS for listed in pronouns for word in re.findall(r"\w+", listed.lower())]
    text = " ".join(texts)
    by_text = is_english(text)
    if known and not by_text and text.isascii() and len(text.split()) < FEW_WORDS:
        return 2 * sum(known) > len(known)
    return by_text is not False


def known_wordings(subject: str, pronouns: str, originals: Sequence[Original]) -> dict[str, Verdict]:
    """The author's own wordings outrank the listed pronouns, and those the last word of a name."""
    names = [one.wording for one in originals if one.form == "name"]
    described = {_plain(one.wording) for one in originals if one.form != "name"}
    # With no name among the gaps, one word with a capital could be a German noun.
    is_name = names or (len(subject.split()) > 1 and subject.istitle())
    names += [subject] if is_name and subject[:1].isupper() and _plain(subject) not in described else []
    known = {
        _plain(word): Verdict("name", True, PART_OF_A_NAME)
        for name in names
        if all(word[0].isupper() for word in name.split())
        for word in name.split()[-1:]
    }
    known |= {_plain(name): Verdict("name", True, CERTAIN) for name in names}
    known |= {_plain(word): Verdict("pronoun", True, CERTAIN) for word in re.split("[/,]", pronouns)}
    known |= {_plain(one.wording): Verdict(one.form, True, CERTAIN) for one in originals if one.form in FORMS}
    return {wording: verdict for wording, verdict in known.items() if wording}


def judge_by(known: dict[str, Verdict], answer: str) -> Verdict:
    return known.get(_plain(answer), UNLABELLED)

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
# Dutch and Norwegian share function words with English, such as in, is and for, but not these.
HALLMARKS, LEAST_SHARE_OF_HALLMARKS = re.compile(r"(?i)\b(?:the|and)\b"), 0.02


def _plain(wording: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", wording).casefold().strip(" .,;:!?\"'").split())


def are_english(texts: Iterable[str], pronouns: Iterable[str], *, is_translated: bool = False) -> bool:
    """Where the texts leave it open, their pronouns decide, and then whether the study's pages were translated."""
    known = [word in PRONOUNS for listed in pronouns for word in re.findall(r"\w+", listed.lower())]
    text = " ".join(texts)
    by_text, words = is_english(text), len(text.split())
    has_hallmarks = len(HALLMARKS.findall(text)) >= LEAST_SHARE_OF_HALLMARKS * words
    if by_text and has_hallmarks:
        return True
    if known and (by_text or (text.isascii() and words < FEW_WORDS)):
        return 2 * sum(known) > len(known)
    return by_text is not False and (has_hallmarks or (words < FEW_WORDS and not is_translated))


def known_wordings(subject: str, pronouns: str, originals: Sequence[Original]) -> dict[str, Verdict]:
    """The author's own wordings outrank the listed pronouns, and those the last word of a person's name."""
    names = [one.wording for one in originals if one.form == "name"]
    described = {_plain(one.wording) for one in originals if one.form != "name"}
    # With no name among the gaps, one word with a capital could be a German noun.
    is_name = names or (len(subject.split()) > 1 and subject.istitle())
    names += [subject] if is_name and subject[:1].isupper() and _plain(subject) not in described else []
    is_person = any(one.referent_type == "human" for one in originals)
    known = {
        _plain(word): Verdict("name", True, PART_OF_A_NAME)
        for name in names
        # The last word of another name is often a plain noun: Deutsche Bank.
        if is_person and all(word[0].isupper() for word in name.split())
        for word in name.split()[-1:]
    }
    known |= {_plain(name): Verdict("name", True, CERTAIN) for name in names}
    known |= {_plain(word): Verdict("pronoun", True, CERTAIN) for word in re.split("[/,]", pronouns)}
    known |= {_plain(one.wording): Verdict(one.form, True, CERTAIN) for one in originals if one.form in FORMS}
    return {wording: verdict for wording, verdict in known.items() if wording}


def judge_by(known: dict[str, Verdict], answer: str) -> Verdict:
    return known.get(_plain(answer), UNLABELLED)

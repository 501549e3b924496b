"""A corpus in shorthand, and a study designed on it."""

import re

RELATIONS = {"S": "nsubj", "O": "obj", "P": "nmod:poss", "X": "xcomp", "D": "dep", "C": "conj"}
PRONOUNS = {"she", "her", "herself", "he", "it"}
PLAIN = ["Ines/S flew .", *["She/S flew ."] * 3]


def conllu(document, sentences):
    """Ines/S is a mention of the topic, as a subject. ^ joins a word to the one before, and ¶ starts a paragraph."""
    lines = [f"# newdoc id = {document}", "# global.Entity = eid-etype-head-other", "# newpar"]
    for sentence in sentences:
        lines += ["# newpar"] * sentence.startswith("¶")
        words = sentence.removeprefix("¶").split()
        tokens = [re.fullmatch(r"\^?(.+?)(?:/([A-Z]))?", word).groups() for word in words]
        root = next((number for number, (_, role) in enumerate(tokens, 1) if not role), 1)
        for number, (word, role) in enumerate(tokens, 1):
            tag = "VERB" if not role else "PRON" if word.lower() in PRONOUNS else "PROPN"
            misc = [f"Entity=({document}e-person-1)"] * bool(role)
            misc += ["SpaceAfter=No"] * "".join(words[number : number + 1]).startswith(("^", "."))
            head, relation = (0, "root") if number == root else (root, RELATIONS.get(role, "dep"))
            features = "Person=3|PronType=Prs" if tag == "PRON" else "_"
            cells = (number, word, "_", tag, "_", features, head, relation, "_", "|".join(misc) or "_")
            lines.append("\t".join(map(str, cells)))
        lines.append("")
    return "\n".join(lines) + "\n"


def load(database, folder, *documents):
    path = folder / "corpus.conllu"
    path.write_text("".join(conllu(f"d{n}", d) for n, d in enumerate(documents)), encoding="utf-8")
    database.load(path, "mine", replace=True)


def design(database, out, name="s", texts=1, **options):
    options = {"lists": 1, "min_gaps": 2, "max_gaps": 3} | options
    database.study.design(name, "mine", referents={"human": texts}, out=out, **options)

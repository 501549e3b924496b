"""Invented CoNLL-U."""

DECLARATION = "# global.Entity = eid-etype-head-other\n"


def sentence(*tokens):
    """Each token is `id form upos features head relation misc`."""
    lines = []
    for token in tokens:
        number, form, upos, features, head, relation, misc = token.split()
        basic, enhanced = ("_", relation) if "." in number else (relation, "_")
        lines.append("\t".join((number, form, "_", upos, "_", features, head, basic, enhanced, misc)) + "\n")
    return "".join(lines) + "\n"


INES = sentence("1 Ines PROPN _ 2 nsubj Entity=(e1-person-1)", "2 left VERB _ 0 root _")
SHE = sentence("1 She PRON PronType=Prs 2 nsubj Entity=(e1-person-1)", "2 sang VERB _ 0 root _")


def document(name, body=INES + SHE):
    return f"# newdoc id = {name}\n{DECLARATION}{body}"

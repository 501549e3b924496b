"""Turns Penn tags, and the dependency labels of spaCy's English pipelines, into Universal Dependencies.

Those labels make a preposition the head of its noun, and a copula the head of its predicate. UD does the reverse.
"""

from collections import defaultdict
from collections.abc import Sequence

from refvar.readers.corpus.document import NO_PARENT, UNSTATED, Tree

# A label that these pipelines have and UD has not.
TELLING_LABEL = "pobj"
# These pipelines use nmod for a word before its noun, so UD's nmod needs another name until all are renamed.
_OF_A_NOUN = "prepositional phrase of a noun"
_RELATIONS = {
    **{"ROOT": "root", "nsubjpass": "nsubj:pass", "csubjpass": "csubj:pass", "auxpass": "aux:pass"},
    **{"dobj": "obj", "dative": "iobj", "poss": "nmod:poss", "relcl": "acl:relcl", "prt": "compound:prt"},
    **{"predet": "det:predet", "preconj": "cc:preconj", "npadvmod": "obl:unmarked", "intj": "discourse"},
    **{"neg": "advmod", "quantmod": "advmod", "meta": "dep", "nmod": "compound", "pcomp": "advcl"},
    _OF_A_NOUN: "nmod",
    **dict.fromkeys(("attr", "acomp", "oprd"), "xcomp"),
    **dict.fromkeys(("prep", "agent", "pobj"), "obl"),
}
_BE = {"be", "am", "is", "are", "was", "were", "been", "being", "'s", "'re", "'m"}
_NOMINAL = ("NOUN", "PROPN", "PRON", "NUM", "DET", "SYM")
_DEMONSTRATIVES = ("this", "that", "these", "those")
_UNIVERSAL_TAGS = {
    tag: universal
    for universal, tags in {
        "NOUN": "NN NNS",
        "PROPN": "NNP NNPS",
        "PRON": "PRP PRP$ WP WP$ EX",
        "DET": "DT PDT WDT",
        "NUM": "CD",
        "ADJ": "JJ JJR JJS AFX",
        "ADV": "RB RBR RBS WRB",
        "VERB": "VB VBD VBG VBN VBP VBZ",
        "AUX": "MD",
        "ADP": "IN RP",
        "PART": "TO POS",
        "CCONJ": "CC",
        "INTJ": "UH",
        "SYM": "SYM $ #",
        "X": "FW LS ADD GW",
        "PUNCT": ". , : ( ) `` '' -LRB- -RRB- HYPH NFP",
    }.items()
    for tag in tags.split()
}
_FEATURES = {
    **dict.fromkeys(("NN", "NNP"), "Number=Sing"),
    **dict.fromkeys(("NNS", "NNPS"), "Number=Plur"),
    **dict.fromkeys(("WP", "WDT"), "PronType=Int,Rel"),
    **{"PRP": "PronType=Prs", "PRP$": "Poss=Yes|PronType=Prs", "WP$": "Poss=Yes|PronType=Int,Rel"},
}


def universal_tag(penn_tag: str) -> str:
    return _UNIVERSAL_TAGS.get(penn_tag, UNSTATED)


def features_with(penn_tag: str, form: str, known: str = UNSTATED) -> str:
    """The `known` features, and the further ones that the tag implies."""
    is_demonstrative = penn_tag == "DT" and form.lower() in _DEMONSTRATIVES
    implied = "PronType=Dem" if is_demonstrative else _FEATURES.get(penn_tag)
    if implied is None or known == UNSTATED:
        return implied or known
    pairs = dict(pair.split("=", 1) for pair in f"{implied}|{known}".split("|"))
    return "|".join(f"{name}={value}" for name, value in sorted(pairs.items()))


class _Restructuring:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.children: dict[int, list[int]] = defaultdict(list)
        for node, parent in enumerate(tree.parent):
            self.children[parent].append(node)

    def child(self, node: int, *labels: str) -> int | None:
        return next((child for child in self.children[node] if self.tree.relation[child] in labels), None)

    def swap(self, head: int, child: int, demoted_to: str) -> None:
        """The child takes its head's place, label and other children."""
        tree, parent = self.tree, self.tree.parent[head]
        moved = [head, *(other for other in self.children.pop(head) if other != child)]
        self.children[parent][self.children[parent].index(head)] = child
        self.children[child] += moved
        tree.parent[child], tree.relation[child], tree.relation[head] = (
            parent,
            tree.relation[head],
            demoted_to,
        )
        for node in moved:
            tree.parent[node] = child

    def promote_objects_of_prepositions(self) -> None:
        tree = self.tree
        # From the right, so that in "out of town" the noun reaches the outer preposition.
        for node in reversed(range(len(tree.parent))):
            is_preposition = tree.upos[node] == "ADP" or tree.relation[node] in ("prep", "agent")
            if is_preposition and (noun := self.child(node, "pobj")) is not None:
                self.swap(node, noun, "case")
                if tree.relation[noun] in ("prep", "agent", "dative"):
                    parent = tree.parent[noun]
                    tree.relation[noun] = (
                        _OF_A_NOUN if parent != NO_PARENT and tree.upos[parent] in _NOMINAL else "pobj"
                    )
            elif is_preposition and (clause := self.child(node, "pcomp")) is not None:
                self.swap(node, clause, "mark")
                tree.relation[clause] = "pcomp" if tree.relation[clause] == "prep" else tree.relation[clause]

    def promote_predicates(self, forms: Sequence[str]) -> None:
        for node, form in enumerate(forms):
            is_copula = form.lower().replace("\u2019", "'") in _BE
            if is_copula and (predicate := self.child(node, "attr", "acomp")) is not None:
                if self.child(node, "expl") is None:
                    self.swap(node, predicate, "cop")
                else:
                    self.tree.relation[predicate] = "nsubj"


def make_universal(tree: Tree, forms: Sequence[str]) -> None:
    restructuring = _Restructuring(tree)
    restructuring.promote_objects_of_prepositions()
    restructuring.promote_predicates(forms)
    tree.relation = [_RELATIONS.get(label, label) for label in tree.relation]


def take_penn_tags(tree: Tree, tags: Sequence[str], forms: Sequence[str]) -> None:
    tree.upos = list(map(universal_tag, tags))
    tree.features = list(map(features_with, tags, forms))

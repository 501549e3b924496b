"""WebAnno TSV 3, as INCEpTION exports it: chains come from a chain layer, from relations, or from a feature."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from refvar.db.connection import Store
from refvar.errors import check_choice
from refvar.files.delimited import column_name
from refvar.files.text import lines_of, plain_stem
from refvar.readers.corpus import english
from refvar.readers.corpus.document import (
    NO_PARENT,
    UNIVERSAL_TAGS,
    UNSTATED,
    ZERO,
    Broken,
    Document,
    Passage,
    Span,
    Statement,
    Tree,
    Words,
    quoted,
)
from refvar.readers.corpus.loading import OPTIONS, Format, Parser, load_corpus
from refvar.readers.corpus.penn import is_penn_tagged
from refvar.readers.corpus.staging import packed
from refvar.readers.corpus.webanno_tsv import (
    CHAINS,
    RELATIONS,
    SPANS,
    Annotation,
    Layer,
    Relation,
    WebAnnoFile,
)
from refvar.readers.request import Reader, Request

# What --label may map a type of relation to.
IDENTITY, NO_LINK = "identity", "none"
# The types of relation that join mentions of one entity, and what they make of the later mention.
_LINKS = {
    **dict.fromkeys(("coref", "coreference", "coreferential", "ident", IDENTITY, "disc"), None),
    **dict.fromkeys(("ana", "anaphora", "anaphoric", "cata", "cataphora", "cataphoric"), None),
    **dict.fromkeys(("appos", "apposition"), "appositive"),
    **dict.fromkeys(("pred", "predicative"), "predicative"),
}
_NO_LINKS = ("bridg", "split_ante")
_DENIALS = ("", "false", "no", "none")
_MERGED = "mentions linked to two antecedents, whose chains are therefore merged"

_COLUMNS = ("entity", "form", "grammatical_role", "referent_type")
_SYNTAX_LAYERS = ("POS", "Lemma", "MorphologicalFeatures", "Dependency")
# A project's export has a folder for each text, named like the text's file, with a file for each annotator.
_EXPORT_FOLDERS = ("annotation", "curation")
_TEXT_ENDINGS = (".txt", ".tsv", ".conll", ".conllu", ".xmi", ".xml", ".html", ".pdf")


def _type_of(relation: Relation) -> str:
    names = sorted(relation.features, key=lambda name: (name.lower() != "type", "type" not in name.lower()))
    return next(filter(None, map(relation.features.get, names)), "")


def _kind_of(relation: Relation, layer: Layer, meanings: Mapping[str, str], is_asked: bool) -> str:
    def meant(text: str) -> str:
        return meanings.get(column_name(text), column_name(text))

    # Any feature can say so: by its value, or by its name, as a ticked box does.
    stated = (text for pair in relation.features.items() if pair[1].lower() not in _DENIALS for text in pair)
    if any(meant(text).startswith(_NO_LINKS) for text in stated):
        return NO_LINK
    label = _type_of(relation)
    is_plain_link = not label and (is_asked or re.search("(?i)coref|anaph", layer.name))
    kind = IDENTITY if is_plain_link else meant(label)
    if kind == NO_LINK or kind in _LINKS:
        return kind
    fix = (
        f"--label '{label}={IDENTITY}' if they do, or --label '{label}={NO_LINK}'"
        if label
        else f"--column entity={layer.name} if they do"
    )
    raise Broken(
        relation.line,
        f"it is not known whether {layer.name} relations of type {quoted(label)} "
        f"join mentions of one entity. Add {fix}",
    )


class Links:
    """`mentions` are in reading order."""

    def __init__(
        self, layer: Layer, mentions: Sequence[Annotation], meanings: Mapping[str, str], is_asked: bool
    ) -> None:
        self._chains = {mention: [mention] for mention in mentions}
        # The exclusions that the relations state.
        self.grounds: dict[Annotation, str] = {}
        self.notices: list[tuple[str, int, str]] = []
        antecedents: dict[Annotation, list[Annotation]] = {mention: [] for mention in mentions}
        for relation in layer.relations:
            if (kind := _kind_of(relation, layer, meanings, is_asked)) == NO_LINK:
                continue
            later, earlier = sorted((relation.source, relation.target), key=lambda mention: -mention.start)
            if ground := _LINKS[kind]:
                self.grounds[later] = ground
            # A cataphor has no chain behind it, and an attribute is no antecedent.
            if ground or kind.startswith("cata"):
                self._join(earlier, later)
            else:
                antecedents[later].append(earlier)
        # In reading order, so that two antecedents of one chain are already joined.
        for mention, own in antecedents.items():
            if len({self._chains[antecedent][0] for antecedent in own}) > 1:
                lines = " and ".join(str(antecedent.line) for antecedent in own)
                self.notices.append((_MERGED, mention.line, f"they are on lines {lines}"))
            for antecedent in own:
                self._join(antecedent, mention)

    def _join(self, one: Annotation, other: Annotation) -> None:
        smaller, larger = sorted((self._chains[one], self._chains[other]), key=len)
        if smaller is not larger:
            larger += smaller
            self._chains |= dict.fromkeys(smaller, larger)

    def entities(self) -> list[str]:
        numbers: dict[Annotation, int] = {}
        return [str(numbers.setdefault(chain[0], len(numbers) + 1)) for chain in self._chains.values()]


class _Nodes:
    """The tokens, cut where a mention starts or ends inside one. A mention of no width is a zero."""

    def __init__(self, file: WebAnnoFile, mentions: Sequence[Annotation]) -> None:
        edges = sorted({edge for mention in mentions for edge in (mention.start, mention.end)})
        pieces = []
        for token in file.tokens:
            inner = edges[bisect_right(edges, token.start) : bisect_left(edges, token.end)]
            units = token.text.encode("utf-16-le")
            for start, end in pairwise([token.start, *inner, token.end]):
                cut = units[2 * (start - token.start) : 2 * (end - token.start)].decode(
                    "utf-16-le", "replace"
                )
                pieces.append((start, end, token.sentence, (cut if inner else token.text) or UNSTATED))
        starts = [piece[0] for piece in pieces]
        for place in {mention.start for mention in mentions if mention.start == mention.end and pieces}:
            pieces.append((place, place, pieces[max(bisect_right(starts, place) - 1, 0)][2], ZERO))
        pieces.sort()
        self.words = Words([piece[3] for piece in pieces])
        self._first, self._last = dict[tuple[int, bool], int](), dict[tuple[int, bool], int]()
        previous_end, previous_sentence = 0, None
        for node, (start, end, sentence, form) in enumerate(pieces):
            self._first[start, form == ZERO], self._last[end, form == ZERO] = node, node
            self.words.spaces.append(start > previous_end)
            self.words.sentence_starts += [node] * (sentence != previous_sentence)
            previous_end, previous_sentence = previous_end if form == ZERO else end, sentence

    def of(self, annotation: Annotation) -> tuple[int, int]:
        is_zero = annotation.start == annotation.end
        first, last = self._first.get((annotation.start, is_zero)), self._last.get((annotation.end, is_zero))
        if first is None or last is None:
            raise Broken(annotation.line, "this annotation starts or ends outside the tokens")
        return first, last

    def at(self, annotation: Annotation) -> int | None:
        return self._first.get((annotation.start, False))


def _tree(file: WebAnnoFile, nodes: _Nodes) -> Tree:
    """From INCEpTION's built-in layers, where they hold Universal Dependencies or Penn tags."""
    tree, layers = Tree.blank(len(nodes.words.forms)), {layer.name: layer for layer in file.layers}

    def column(layer: str, feature: str) -> list[str]:
        annotations = layers[layer].annotations.values() if layer in layers else ()
        by_node = {nodes.at(found): found.features.get(feature, UNSTATED) for found in annotations}
        return [by_node.get(node, UNSTATED) for node in range(len(tree.parent))]

    tree.lemma, tree.features = column("Lemma", "value"), column("MorphologicalFeatures", "value")
    fine_tags, coarse_tags = column("POS", "PosValue"), column("POS", "coarseValue")
    if is_penn_tagged(fine_tags) and set(tree.features) == {UNSTATED}:
        english.take_penn_tags(tree, fine_tags, nodes.words.forms)
    tree.upos = [
        next((tag for tag in tags if tag in UNIVERSAL_TAGS), UNSTATED)
        for tags in zip(coarse_tags, fine_tags, tree.upos, strict=True)
    ]
    relations = layers["Dependency"].relations if "Dependency" in layers else []
    basic = [relation for relation in relations if relation.features.get("flavor") != "enhanced"]
    labels = [relation.features.get("DependencyType") or "dep" for relation in basic]
    if "nsubj" in labels and english.TELLING_LABEL not in labels:
        for relation, label in zip(basic, labels, strict=True):
            if (node := nodes.at(relation.target)) is not None and (
                parent := nodes.at(relation.source)
            ) is not None:
                tree.parent[node], tree.relation[node] = (
                    NO_PARENT if parent == node else parent,
                    label.lower(),
                )
        if tree.node_in_circle() is not None:
            raise Broken(basic[0].line, "the dependencies of this document run in a circle")
    return tree


def _chain_source(file: WebAnnoFile, asked: str | None) -> tuple[Layer, str | None] | None:
    """The layer that gives the chains and, for a layer of spans, the feature that names them."""
    linking = [layer for layer in file.layers if layer.kind != SPANS and layer.name not in _SYNTAX_LAYERS]
    if asked:
        found = [(layer, None) for layer in linking if column_name(layer.name) == column_name(asked)]
        named = (
            (layer, feature)
            for layer in file.layers
            for feature in layer.columns
            if layer.kind == SPANS
            and column_name(asked) in (column_name(feature), column_name(f"{layer.name}.{feature}"))
        )
        return next(iter([*found, *named]), None)
    used = [layer for layer in linking if layer.annotations or layer.relations]
    if len(used) > 1:
        choices = " or ".join(f"--column entity={layer.name}" for layer in used)
        raise Broken(1, f"several layers could give the chains. Choose with {choices}")
    return next(((layer, None) for layer in [*used, *linking]), None)


def _sources_offered(file: WebAnnoFile) -> list[str]:
    """What --column entity= can name."""
    layers = (layer for layer in file.layers if layer.name not in _SYNTAX_LAYERS)
    return [
        name for layer in layers for name in (layer.columns if layer.kind == SPANS else [layer.name]) if name
    ]


def _name(path: Path) -> str:
    folder = path.resolve().parent
    if folder.suffix.lower() in _TEXT_ENDINGS:
        return folder.stem
    return folder.name if folder.parent.name in _EXPORT_FOLDERS else plain_stem(path)


def _features(file: WebAnnoFile, own: Layer, mentions: list[Annotation]) -> list[dict[str, str]]:
    """Each mention's own, and those of any span of another layer that has the same words."""
    others: dict[tuple[int, int], dict[str, str]] = {}
    for layer in file.layers:
        if layer.kind == SPANS and layer is not own and layer.name not in _SYNTAX_LAYERS:
            for found in layer.annotations.values():
                others.setdefault((found.start, found.end), {}).update(found.features)
    merged = (others.get((mention.start, mention.end), {}) | mention.features for mention in mentions)
    return [{column_name(name): value for name, value in features.items()} for features in merged]


def _parse(
    path: Path, passage: Passage, request: Request, meanings: Mapping[str, str], base: int
) -> Document:
    passage.check_length("Split the text")
    file = WebAnnoFile(passage.text())
    asked = request.columns.get("entity")
    source = _chain_source(file, asked)
    layer, naming = source or (Layer(CHAINS, "", []), None)
    own = file.base_of(layer) if layer.kind == RELATIONS else layer
    mentions = sorted(own.annotations.values(), key=lambda mention: (mention.start, -mention.end))
    links = Links(layer, mentions, meanings, "entity" in request.columns)
    if layer.kind == RELATIONS:
        entities = links.entities()
    else:
        named = (mention.features.get(naming) if naming else mention.chain for mention in mentions)
        entities = [entity or f"unlinked-{number}" for number, entity in enumerate(named, 1)]

    nodes = _Nodes(file, mentions)
    document = nodes.words.document(path, 1, _name(path), base, _tree(file, nodes))
    document.notices += links.notices
    if asked and not source:
        offered = ", ".join(_sources_offered(file)) or "none"
        document.why_no_spans = f"there is no layer of links or feature {quoted(asked)}. It has {offered}"
    declared = {column_name(feature) for other in file.layers for feature in other.columns}
    usual_type = (
        "entity"
        if "referent_type" not in declared and column_name(naming or "") != "entity"
        else "referent_type"
    )
    meant = {"form": "form", "grammatical_role": "grammatical_role", "referent_type": usual_type}
    for ours, theirs in request.columns.items():
        if ours in meant and theirs and mentions and column_name(theirs) not in declared:
            document.notices.append(
                (
                    f"documents with no feature {theirs}",
                    1,
                    f"it has {', '.join(sorted(filter(None, declared)))}",
                )
            )
        meant |= {ours: column_name(theirs)} if ours in meant else {}
    for mention, entity, features in zip(mentions, entities, _features(file, own, mentions), strict=True):
        form, role, entity_type = (features.get(feature) for feature in meant.values())
        ground = links.grounds.get(mention)
        statement = Statement(form, role, ground) if form or role or ground else None
        fields, names = packed({key: value for key, value in features.items() if key not in meant.values()})
        document.spans.append(
            Span(entity, mention.line, [nodes.of(mention)], entity_type, "", fields, names, statement)
        )
    return document


def _documents(meanings: Mapping[str, str], path: Path, request: Request) -> Iterator[tuple[Passage, Parser]]:
    passage = Passage.of(lines_of(path, request.encoding))
    yield passage, partial(_parse, path, passage, request, meanings)


FORMAT = Format(
    partial(_documents, {}),
    "in a layer of chains or relations, or in the feature that --column entity=FEATURE names",
)


def _load(store: Store, paths: Sequence[Path], request: Request) -> list[str]:
    for ours in request.columns:
        check_choice("column of WebAnno TSV", ours, _COLUMNS)
    of_forms = {
        theirs: ours for theirs, ours in request.labels.items() if ours.lower() not in (IDENTITY, NO_LINK)
    }
    meanings = {
        column_name(theirs): ours.lower() for theirs, ours in request.labels.items() if theirs not in of_forms
    }
    corpus_format = replace(FORMAT, documents=partial(_documents, meanings))
    return load_corpus(corpus_format, store, paths, replace(request, labels=of_forms))


READER = Reader(_load, (), (*OPTIONS, "columns", "labels", "forms"), r"(?i)\A\s*#FORMAT=WebAnno")

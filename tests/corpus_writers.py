"""Writes one annotated text in each format that has words and chains, as the format's own tools do."""

import json
from dataclasses import dataclass
from itertools import accumulate


@dataclass
class Text:
    sentences: list[list[str]]
    # Each is (chain, sentence, first word, last word), all from 0. A chain has no two that overlap.
    mentions: list[tuple[int, int, int, int]]

    @property
    def words(self):
        return [word for sentence in self.sentences for word in sentence]

    def spans(self):
        """(chain, first, last), counted through the text."""
        starts = [0, *accumulate(map(len, self.sentences))]
        return [(chain, starts[at] + first, starts[at] + last) for chain, at, first, last in self.mentions]

    def chains(self):
        spans = self.spans()
        return [
            sorted(span[1:] for span in spans if span[0] == chain) for chain in sorted({s[0] for s in spans})
        ]

    def over(self, sentence, word):
        """The mentions that hold a word, each with its number, and whether it opens and closes there."""
        return [
            (number, chain, first == word, last == word)
            for number, (chain, at, first, last) in enumerate(self.mentions, 1)
            if at == sentence and first <= word <= last
        ]

    def lines(self, row):
        blocks = (
            "".join(f"{row(at, i, w)}\n" for i, w in enumerate(own)) for at, own in enumerate(self.sentences)
        )
        return "\n".join(blocks) + "\n"


TALE = Text(
    [["Odile", "greeted", "the", "baker", "."], ["She", "thanked", "him", "."]],
    [(0, 0, 0, 0), (1, 0, 2, 3), (0, 1, 0, 0), (1, 1, 2, 2)],
)


def _conll(columns, nothing="-"):
    def write(text):
        def row(at, i, word):
            marks = [f"{'(' * a}{chain}{')' * b}" for _, chain, a, b in text.over(at, i) if a or b]
            return "\t".join([*map(str, columns(i, word)), "|".join(marks) or nothing])

        return {"tale.conll": f"#begin document (tale)\n{text.lines(row)}#end document\n"}

    return write


def stanza(text):
    def row(at, i, word):
        places = {
            (True, True): "unit",
            (True, False): "start",
            (False, True): "end",
            (False, False): "middle",
        }
        marks = ",".join(f"{places[a, b]}-id{chain}" for _, chain, a, b in text.over(at, i))
        return f"{i + 1}\t{word}\t_\t_\t_\t_\t{i}\t_\t_\t{f'coref_chains={marks}' if marks else '_'}"

    return {"tale.conllu": text.lines(row)}


def _json(record):
    return lambda text: {"tale.jsonlines": json.dumps(record(text)) + "\n"}


def _exclusive(text):
    return [[[first, last + 1] for first, last in chain] for chain in text.chains()]


def _subwords(text):
    pieces = [(n, p) for n, word in enumerate(text.words) for p in [word[0], *(f"##{c}" for c in word[1:])]]
    pieces = [(0, "[CLS]"), *pieces, (len(text.words) - 1, "[SEP]")]
    places = [
        [i for i, (n, _) in enumerate(pieces[:-1]) if n == word and i] for word in range(len(text.words))
    ]
    sentence_of = [at for at, sentence in enumerate(text.sentences) for _ in sentence]
    return {
        "sentences": [[piece for _, piece in pieces]],
        "subtoken_map": [n for n, _ in pieces],
        "sentence_map": [sentence_of[n] for n, _ in pieces],
        "clusters": [[[places[a][0], places[b][-1]] for a, b in chain] for chain in text.chains()],
    }


def litbank(text):
    lines = []
    for number, (chain, at, first, last) in enumerate(text.mentions):
        wording = " ".join(text.sentences[at][first : last + 1])
        lines += [
            f"MENTION\tT{number}\t{at}\t{first}\t{at}\t{last}\t{wording}\tPER\tNOM",
            f"COREF\tT{number}\te-{chain}",
        ]
    return {
        "tale.ann": "\n".join(lines) + "\n",
        "tale.txt": "".join(" ".join(s) + "\n" for s in text.sentences),
    }


def booknlp(text):
    rows = [
        f"{chain}\t{a}\t{b}\tNOM\tPER\t{' '.join(text.words[a : b + 1])}\n" for chain, a, b in text.spans()
    ]
    return {"tale.entities": "COREF\tstart_token\tend_token\tprop\tcat\ttext\n" + "".join(rows)}


def _webanno(header, cells):
    def write(text):
        offset = 0

        def row(at, i, word):
            nonlocal offset
            start, offset = offset, offset + len(word.encode("utf-16-le")) // 2 + 1
            columns = ("|".join(column) or "_" for column in cells(text, text.over(at, i)))
            escaped = word.replace("_", "\\_").replace("|", "\\|")
            return "\t".join([f"{at + 1}-{i + 1}", f"{start}-{offset - 1}", escaped, *columns, ""])

        return {"tale.tsv": f"#FORMAT=WebAnno TSV 3.3\n{header}\n\n\n{text.lines(row)}"}

    return write


def _relation_cells(text, over):
    sources = []
    for number, chain, opens, _ in over:
        earlier = [(n, m) for n, m in enumerate(text.mentions[: number - 1], 1) if m[0] == chain][-1:]
        sources += [f"{at + 1}-{first + 1}[{n}_{number}]" for n, (_, at, first, _) in earlier if opens]
    return [[f"person[{number}]" for number, *_ in over], ["coref"] * len(sources), sources]


WRITERS = {
    "untagged": _conll(lambda i, word: ["tale", 0, i, word, *"_" * 8], nothing=""),
    "three columns": _conll(lambda i, word: [i, word], nothing="_"),
    "document first": _conll(lambda i, word: ["tale", i, word]),
    "word first": _conll(lambda i, word: [word, 0, i, "_"]),
    "address first": _conll(lambda i, word: [f"1-{i + 1}", word]),
    "name first": _conll(lambda i, word: ["story1", word]),
    "two numbers": _conll(lambda i, word: [i, 7, word]),
    "two columns": _conll(lambda i, word: [word]),
    "ud columns": _conll(lambda i, word: [i + 1, word, *"_" * 8]),
    "stanza": stanza,
    "maverick": _json(lambda text: {"tokens": text.words, "clusters_token_offsets": text.chains()}),
    "wl-coref": _json(
        lambda text: {
            "cased_words": text.words,
            "sent_id": [at for at, sentence in enumerate(text.sentences) for _ in sentence],
            "span_clusters": _exclusive(text),
        }
    ),
    "preco": _json(
        lambda text: {
            "sentences": text.sentences,
            "mention_clusters": [
                [[at, first, last + 1] for own, at, first, last in text.mentions if own == chain]
                for chain in {mention[0] for mention in text.mentions}
            ],
        }
    ),
    "subwords": _json(_subwords),
    "litbank": litbank,
    "booknlp": booknlp,
    "webanno chains": _webanno(
        "#T_CH=de.tudarmstadt.ukp.dkpro.core.api.coref.type.CoreferenceLink|referenceType|referenceRelation",
        lambda _, over: [[f"*[{c + 1}]" for _, c, *_ in over], [f"*->{c + 1}-{n}" for n, c, *_ in over]],
    ),
    "webanno relations": _webanno(
        "#T_SP=webanno.custom.Referent|entity\n#T_RL=webanno.custom.Coref|type|BT_webanno.custom.Referent",
        _relation_cells,
    ),
}


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder

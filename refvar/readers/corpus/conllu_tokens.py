"""The token lines of one CoNLL-U document: checked, and laid out as text. Work goes by column, for speed."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from refvar.readers.corpus.document import NAMED_ENTITY, Broken, Placement, quoted

ID, FORM, LEMMA, UPOS, FEATS, HEAD, DEPREL, DEPS, MISC, COLUMNS = 0, 1, 2, 3, 5, 6, 7, 8, 9, 10
_EMPTY_NODE = re.compile(r"([0-9]{1,9})\.[0-9]+")
_MULTIWORD = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_COREFERENCE_KEY = re.compile(r"(?:^|\|)(Entity=|coref_chains=)")
_STANZA_NAME = r"(?:^|\|)ner=[BIES]-(?P<type>\w+)"
_NO_SPACE = r"(^|\|)SpaceAfter=No(\||\s*$)"
_NOTHING, _SPACE, _UNDERSCORE, _MINUS_ONE = (pa.scalar(text) for text in ("", " ", "_", "-1"))


def _numpy(values: pa.Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)


def _numbers(texts: pa.Array) -> np.ndarray:
    """-1 stands for what is not a number."""
    is_number = _numpy(pc.ascii_is_decimal(texts)) & (_numpy(pc.binary_length(texts)) < 10)
    return _numpy(pc.if_else(pa.array(is_number), texts, _MINUS_ONE).cast(pa.int64()))


class Tokens:
    """A row is any token line. A node is a row that is a word or an empty node, not a multiword token."""

    def __init__(self, text: str, first_line: int) -> None:
        self._first_line = first_line
        self._lines = pc.split_pattern(pa.array([text + "\n"]), "\n").flatten()
        self._is_comment = _numpy(pc.starts_with(self._lines, "#"))
        is_blank = _numpy(pc.utf8_is_space(self._lines)) | (_numpy(pc.binary_length(self._lines)) == 0)
        is_row = ~self._is_comment & ~is_blank
        places = np.flatnonzero(is_row)
        self._line_of = places + first_line
        for place in np.flatnonzero(self._is_comment[1:] & is_row[:-1])[:1]:
            cause = "a comment is inside a sentence. End the sentence with a blank line"
            raise Broken(first_line + int(place) + 1, cause)

        fields = pc.split_pattern(self._lines.filter(pa.array(is_row)), "\t")
        widths = np.diff(_numpy(fields.offsets))
        for row in np.flatnonzero(widths != COLUMNS)[:1]:
            cause = f"CoNLL-U has {COLUMNS} columns, and this line has {widths[row]}"
            raise self._broken(row, f"{cause}. Separate them with tabs, and write _ for none")
        self._fields = fields.flatten()
        self._rows = np.arange(len(places))
        self._forms, self._miscs = self._column(FORM, self._rows), self._column(MISC, self._rows)

        opens_sentence = ~is_row[places - 1]
        self._first_rows = np.flatnonzero(opens_sentence)
        self._sentence_of = np.cumsum(opens_sentence) - 1
        self._number_words()
        self._sort_out_other_rows()

    def _broken(self, row: int, cause: str) -> Broken:
        return Broken(int(self._line_of[row]), cause)

    def _column(self, column: int, rows: np.ndarray) -> pa.Array:
        return pc.take(self._fields, pa.array(rows * COLUMNS + column))

    def _field(self, column: int, row: int) -> str:
        return self._fields[int(row) * COLUMNS + column].as_py()

    def _misnumbered(self, row: int, expected: int) -> Broken:
        return self._broken(
            row,
            f"the id is {quoted(self._field(ID, row))} where {expected} should come. "
            "Number words from 1, and end each sentence with a blank line",
        )

    def _number_words(self) -> None:
        self._ids = _numbers(self._column(ID, self._rows))
        self._is_word = self._ids >= 0
        self._word_rows = np.flatnonzero(self._is_word)
        counted = np.cumsum(self._is_word)
        self._words_before: np.ndarray = (counted - self._is_word)[self._first_rows]
        self._lengths: np.ndarray = np.diff(self._words_before, append=counted[-1])
        # For a row that is no word, the word before it.
        self._word_of: np.ndarray = counted - self._words_before[self._sentence_of]

    def _sort_out_other_rows(self) -> None:
        self._empty_rows: list[int] = []
        # For each multiword token, the rows of its words.
        self._multiwords: dict[int, list[int]] = {}
        is_node = np.ones(len(self._rows), bool)
        covered_to = 0
        for row in np.flatnonzero(self._ids != self._word_of).tolist():
            name, word = self._field(ID, row), int(self._word_of[row])
            if self._is_word[row]:
                raise self._misnumbered(row, word)
            # Stanza may write a zero after a later word than its id says.
            if (found := _EMPTY_NODE.fullmatch(name)) and int(found[1]) <= word:
                self._empty_rows.append(row)
                continue
            found = _MULTIWORD.fullmatch(name)
            if not found or row < covered_to or not word + 1 == int(found[1]) <= int(found[2]):
                raise self._misnumbered(row, word + 1)
            sentence, last = self._sentence_of[row], int(found[2])
            if last > self._lengths[sentence]:
                raise self._broken(
                    row, "the sentence ends inside this multiword token. Add the missing words"
                )
            if marked := _COREFERENCE_KEY.search(self._field(MISC, row)):
                raise self._broken(row, f"{marked[1]} is on a multiword token. Move it to the token's words")
            before = int(self._words_before[sentence])
            self._multiwords[row] = self._word_rows[before + word : before + last].tolist()
            covered_to = self._multiwords[row][-1]
            is_node[row] = False
        self._node_rows = np.flatnonzero(is_node)
        self._node_of = np.cumsum(is_node) - 1

    def comments(self, pattern: str) -> list[tuple[str, int, int]]:
        """Those that match, each with its line and the number of sentences before it."""
        comments = self._lines.filter(pa.array(self._is_comment))
        places = np.flatnonzero(self._is_comment)[_numpy(pc.match_substring_regex(comments, pattern))]
        lines = places + self._first_line
        sentences = np.searchsorted(self._line_of[self._first_rows], lines)
        texts = pc.take(self._lines, pa.array(places)).to_pylist()
        return list(zip(texts, lines.tolist(), sentences.tolist(), strict=True))

    def annotated(self, key: str) -> list[tuple[str, int, int]]:
        """The MISC columns that may hold `key`, each with its node and line."""
        rows = np.flatnonzero(_numpy(pc.match_substring_regex(self._miscs, key)))
        miscs = pc.take(self._miscs, pa.array(rows)).to_pylist()
        return list(zip(miscs, self._node_of[rows].tolist(), self._line_of[rows].tolist(), strict=True))

    def nodes_by_line(self) -> dict[int, int]:
        return {line: node for node, line in enumerate(self._line_of[self._node_rows].tolist())}

    def _parents(self) -> np.ndarray:
        """Each node's parent, or -1."""
        rows, sentences = self._word_rows, self._sentence_of[self._word_rows]
        texts = self._column(HEAD, rows)
        heads = np.where(_numpy(pc.equal(texts, _UNDERSCORE)), 0, _numbers(texts))
        for row in rows[(heads < 0) | (heads > self._lengths[sentences])][:1]:
            raise self._broken(
                row,
                f"HEAD is {quoted(self._field(HEAD, row))}, but the sentence has words 1 to "
                f"{self._lengths[self._sentence_of[row]]}. Correct it, or restore the missing words",
            )
        # The added last place stands for the root, and is its own parent.
        parent_words = np.append(np.where(heads > 0, self._words_before[sentences] + heads - 1, -1), -1)
        ancestors = parent_words
        for _ in range(int(self._lengths.max()).bit_length()):
            ancestors = ancestors[ancestors]
        for row in rows[ancestors[:-1] >= 0][:1]:
            raise self._broken(
                row, "from this word the HEAD column runs in a circle. Make the sentence a tree"
            )
        parents = np.full(len(self._node_rows), -1)
        parents[self._node_of[rows]] = np.append(self._node_of[rows], -1)[parent_words[:-1]]
        return parents

    def _features(self, rows: np.ndarray) -> pa.Array:
        features = self._column(FEATS, rows)
        if not pc.any(pc.match_substring(self._miscs, "ner=")).as_py():
            return features
        names = pc.struct_field(pc.extract_regex(self._column(MISC, rows), _STANZA_NAME), "type")
        return pc.coalesce(pc.binary_join_element_wise(features, names, NAMED_ENTITY), features)

    def syntax(self, base: int) -> pa.Table:
        """One row a node. An empty node has no basic relation, so it takes its first enhanced one."""
        rows, parents = self._node_rows, self._parents()
        is_empty = pa.array(~self._is_word[rows])
        relations = self._column(DEPREL, rows)
        if self._empty_rows:
            enhanced = [
                self._field(DEPS, row).split("|")[0].partition(":")[2] or "_" for row in self._empty_rows
            ]
            relations = pc.replace_with_mask(relations, is_empty, pa.array(enhanced))
        return pa.table(
            {
                "node": np.arange(base, base + len(rows)),
                "parent": pa.array(parents + base, mask=parents < 0),
                "form": self._column(FORM, rows),
                "lemma": self._column(LEMMA, rows),
                "upos": self._column(UPOS, rows),
                "features": self._features(rows),
                "relation": relations,
                "is_empty": is_empty,
            }
        )

    def placement(self) -> Placement:
        is_shown = self._is_word.copy()
        is_shown[list(self._multiwords)] = True
        is_shown[[row for rows in self._multiwords.values() for row in rows]] = False
        is_spaced = is_shown & ~_numpy(pc.match_substring_regex(self._miscs, _NO_SPACE))
        widths = _numpy(pc.utf8_length(self._forms))
        advances = widths * is_shown + is_spaced
        starts = np.cumsum(advances) - advances
        ends = starts + widths * is_shown
        spaces = pc.if_else(pa.array(is_spaced), _SPACE, _NOTHING)
        pieces = pc.binary_join_element_wise(self._forms, spaces, _NOTHING).filter(pa.array(is_shown))
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(pieces)], pieces), _NOTHING)[0].as_py()

        for token, words in self._multiwords.items():
            start, end = int(starts[token]), int(ends[token])
            forms = [self._field(FORM, row) for row in words]
            # Words that are fused, as `de le` in `du`, have no letters of their own, and each takes the token's.
            is_fused = "".join(forms) != text[start:end]
            for row, form in zip(words, forms, strict=True):
                starts[row], ends[row] = start, end if is_fused else start + len(form)
                start += 0 if is_fused else len(form)
        for row in self._empty_rows:
            if row != self._first_rows[self._sentence_of[row]]:
                starts[row] = ends[row] = starts[row - 1] if row - 1 in self._multiwords else ends[row - 1]

        offsets = starts[self._first_rows]
        limits = np.maximum.reduceat(ends, self._first_rows)
        rows, sentences = self._node_rows, self._sentence_of[self._node_rows]
        return Placement(
            texts=[text[start:end] for start, end in zip(offsets.tolist(), limits.tolist(), strict=True)],
            sentences=sentences,
            words=self._word_of[rows],
            starts=starts[rows] - offsets[sentences],
            ends=ends[rows] - offsets[sentences],
            empty_nodes={int(self._node_of[row]): self._field(ID, row) for row in self._empty_rows},
        )

"""What one run of `study ask` is to send."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from refvar.errors import InputError, RefvarError, check_at_least, check_choice
from refvar.files.text import lines_of
from refvar.llm import Endpoint
from refvar.study.folder import INSTRUCTIONS_MARK
from refvar.study.model import Gap, Study, Text

# In prompt.txt, this stands for the texts. Without it they come last.
TEXTS_MARK = "{texts}"

# Some servers keep a seed in a signed 32-bit number.
SEEDS = 2**31


def _laid_out(text: Text) -> str:
    marked = "".join(f"REF_{piece.code}" if isinstance(piece, Gap) else piece for piece in _spaced(text))
    helper = [f"helper sentence: {text.helper}"] if text.helper else []
    return "\n".join([f"subject: {text.subject_line}", *helper, f"text: {marked.strip()}"])


def _spaced(text: Text) -> list[str | Gap]:
    """The text's pieces, with a space wherever a mark would run into a word or another mark."""
    pieces = list(text.pieces())
    for place, piece in enumerate(pieces):
        if isinstance(piece, str):
            follows_gap, precedes_gap = place > 0, place < len(pieces) - 1
            before = " " if follows_gap and (not piece or piece[0].isalnum()) else ""
            after = " " if precedes_gap and piece[-1:].isalnum() else ""
            pieces[place] = before + piece + after
    return pieces


def _prompt(instructions: str, texts: Sequence[Text]) -> str:
    before, _, after = instructions.partition(TEXTS_MARK)
    return "\n\n".join(filter(None, [before.strip(), *map(_laid_out, texts), after.strip()]))


def prompts_for(study: Study, list_name: str, instructions: str, *, per_text: bool) -> dict[str, list[Gap]]:
    """The prompts that make up one repetition of the list, each with its gaps."""
    texts = study.lists[list_name]
    for code, count in Counter(gap.code for text in texts for gap in text.gaps).items():
        if count > 1:
            raise RefvarError(
                f"{count} gaps of {list_name} are called REF_{code}, so their answers could not be told apart."
            )
    groups = [[text] for text in texts] if per_text else [texts]
    return {_prompt(instructions, group): [gap for text in group for gap in text.gaps] for group in groups}


class Request(NamedTuple):
    list: str
    repetition: int
    # Tells apart the texts of a list that is asked text by text.
    prompt: str


@dataclass(frozen=True)
class Job:
    study: Study
    endpoint: Endpoint
    source: str
    repetitions: int = 20
    lists: Sequence[str] = ()
    per_text: bool = False
    # In place of the study's.
    instructions: str | None = None

    def __post_init__(self) -> None:
        check_at_least("The number of repetitions", self.repetitions, 1)
        for name in self.lists:
            check_choice("list", name, self.study.lists)

    @cached_property
    def prompts(self) -> dict[str, dict[str, list[Gap]]]:
        """For every list of the study, chosen or not, its prompts and their gaps."""
        instructions = self.instructions or self.study.llm_instructions
        return {
            name: prompts_for(self.study, name, instructions, per_text=self.per_text)
            for name in self.study.lists
        }

    @property
    def chosen_lists(self) -> list[str]:
        return [name for name in self.study.lists if name in self.lists or not self.lists]

    @property
    def requests(self) -> list[Request]:
        """Round by round, so that a run which stops early leaves the lists level."""
        return [
            Request(name, repetition, prompt)
            for repetition in range(1, self.repetitions + 1)
            for name in self.chosen_lists
            for prompt in self.prompts[name]
        ]

    @property
    def settings(self) -> dict[str, Any]:
        """What all of a source's replies must share."""
        return self.endpoint.settings | ({"per_text": True} if self.per_text else {})

    def seed_for(self, request: Request) -> int | None:
        """One seed for all would make the repetitions copies, and counting up would let seeds 1 and 2 overlap."""
        if self.endpoint.seed is None:
            return None
        first_gap = self.prompts[request.list][request.prompt][0]
        origin = json.dumps([self.endpoint.seed, request.list, request.repetition, first_gap.code])
        return int.from_bytes(hashlib.sha256(origin.encode()).digest()) % SEEDS


def wording_in(file: str | Path | None, study: Study) -> str | None:
    if file is None:
        return None
    if not (wording := "".join(lines_of(Path(file).expanduser())).strip()):
        raise InputError(f"{file} is empty.")
    return wording.replace(INSTRUCTIONS_MARK, study.instructions)

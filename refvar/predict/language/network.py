"""Runs a masked or causal model from Hugging Face over passages, in windows that fit it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from refvar.columns import GAP
from refvar.errors import RefvarError
from refvar.labels.words import words_of
from refvar.maths.divergence import Floats
from refvar.predict.language.files import SUGGESTED, ModelFiles, not_installed, unusable
from refvar.predict.language.passage import Passage, WordClasses, respaced

# Longer windows cost more for each token, and what is so far off says little of a gap.
MAX_WINDOW = 512
BATCH_TOKENS = 2048


@dataclass(frozen=True)
class _Window:
    passage: int
    tokens: list[int]
    # Where the model's output is about a gap.
    places: list[int]


def _window_start(place: int, length: int, size: int, is_masked: bool) -> int:
    """Windows overlap by half. A causal one does not depend on what follows the gap."""
    stride = size // 2
    if is_masked:
        return max(0, min((place - stride // 2) // stride * stride, length - size))
    return max(0, -((size - place) // stride) * stride)


class Network:
    def __init__(self, files: ModelFiles) -> None:
        name, self._is_masked = files.name, files.is_masked
        try:
            import torch  # noqa: F401
            import transformers
        except ImportError as error:
            raise not_installed() from error
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            loader: Any = (
                transformers.AutoModelForMaskedLM if self._is_masked else transformers.AutoModelForCausalLM
            )
            self._model, loaded = loader.from_pretrained(
                name, trust_remote_code=False, dtype="float32", output_loading_info=True
            )
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except Exception as error:
            raise unusable(name, error) from error
        if loaded["missing_keys"] or config.is_encoder_decoder:
            raise RefvarError(
                f"{name} is no masked or causal language model: it has no trained layer that predicts words. "
                f"Try {SUGGESTED}."
            )
        # Some models keep a few positions for themselves.
        positions = getattr(config, "max_position_embeddings", MAX_WINDOW + 2) - 2
        self._window = min(MAX_WINDOW, self._tokenizer.model_max_length, positions)
        self._classes = WordClasses(
            self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        )

    def _encoded(self, text: str) -> list[int]:
        # A text that spells out a special token, such as <mask>, stays text.
        return self._tokenizer(text, add_special_tokens=False, split_special_tokens=True)["input_ids"]

    def _windows(self, number: int, passage: Passage) -> Iterator[_Window]:
        tokenizer = self._tokenizer
        openers = (
            tokenizer.cls_token_id if self._is_masked else None,
            tokenizer.bos_token_id,
            tokenizer.eos_token_id,
        )
        opening = [token for token in openers if token is not None][:1]
        closing = [token for token in [tokenizer.sep_token_id] if self._is_masked and token is not None]
        # A causal model must read something in the gaps that it has passed, and the original may not be it.
        filler = [tokenizer.mask_token_id] if self._is_masked else self._encoded(f" {passage.subject or GAP}")
        tokens, places = list[int](), []
        for position, piece in enumerate(passage.pieces):
            if position:
                places.append(len(tokens))
                tokens += filler
            tokens += self._encoded(respaced(piece).rstrip(" "))
        size = self._window - len(opening) - len(closing)
        for start, own in groupby(
            places, lambda place: _window_start(place, len(tokens), size, self._is_masked)
        ):
            outputs = [len(opening) + place - start - (not self._is_masked) for place in own]
            window = [*opening, *tokens[start : start + size], *closing]
            yield _Window(number, window if self._is_masked else window[: outputs[-1] + 1], outputs)

    def _probabilities(self, windows: Sequence[_Window]) -> Floats:
        import torch

        width = max(len(window.tokens) for window in windows)
        padding = self._tokenizer.pad_token_id or 0
        tokens = torch.tensor(
            [window.tokens + [padding] * (width - len(window.tokens)) for window in windows]
        )
        is_token = torch.arange(width) < torch.tensor([len(window.tokens) for window in windows])[:, None]
        rows = [row for row, window in enumerate(windows) for _ in window.places]
        places = [place for window in windows for place in window.places]

        def at_gaps(_: Any, inputs: tuple) -> tuple:
            return (inputs[0][rows, places][None],)

        # Scoring the whole vocabulary at every other token would take a third of the time, and most of the memory.
        with self._model.get_output_embeddings().register_forward_pre_hook(at_gaps), torch.inference_mode():
            logits = self._model(input_ids=tokens, attention_mask=is_token.long()).logits
        logits = logits[0] if logits.shape[:2] == (1, len(places)) else logits[rows, places]
        return logits.softmax(-1).numpy().astype(float)

    def _name_tokens(self, passage: Passage) -> list[int]:
        """The first token of each word of the subject's name, which tells a model with no capitals what a name is."""
        words = [
            word
            for word in passage.subject.split()
            if all(w.capitalised and not w.is_function_word for w in words_of(word))
        ]
        return [token for word in words if word[0].isalpha() for token in self._encoded(f" {word}")[:1]]

    def measures(self, passages: Sequence[Passage]) -> list[Floats]:
        """For each passage, a row a gap."""
        windows = [
            window for number, passage in enumerate(passages) for window in self._windows(number, passage)
        ]
        waiting, found = sorted(range(len(windows)), key=lambda index: -len(windows[index].tokens)), {}
        while waiting:
            size = max(1, BATCH_TOKENS // len(windows[waiting[0]].tokens))
            batch, waiting = waiting[:size], waiting[size:]
            probabilities = self._probabilities([windows[index] for index in batch])
            ends = np.cumsum([len(windows[index].places) for index in batch])
            for index, own in zip(batch, np.split(probabilities, ends[:-1]), strict=True):
                passage = passages[windows[index].passage]
                found[index] = self._classes.measures(own, passage, self._name_tokens(passage))
        by_passage = groupby(range(len(windows)), lambda index: windows[index].passage)
        return [np.vstack([found[index] for index in own]) for _, own in by_passage]

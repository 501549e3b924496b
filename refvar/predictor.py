"""A fitted model that needs no database."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from refvar.errors import RefvarError, check_at_least
from refvar.labels.words import is_english
from refvar.maths.divergence import Floats
from refvar.predict.gapped_text import GappedText, cues_of
from refvar.predict.language.scores import LanguageModel
from refvar.predict.models.saved import SavedModel, in_order, read_model, write_model
from refvar.predict.predicting import language_model_of, name_form, without_name
from refvar.predict.unfamiliar import STATED_CUES, warn_of_labels, warn_of_language
from refvar.realise.drawing import Realisation
from refvar.realise.planning import STAND_IN, plans_for
from refvar.realise.sampling import Sample, Wordings, sampled
from refvar.realise.template import Job, read_template
from refvar.realise.words import words_at
from refvar.resources import DATA

log = logging.getLogger("refvar")

BUNDLED = DATA / "predictor.json"
TEMPLATES_REMEMBERED = 256


def _generator(seed: int | np.random.Generator | None) -> np.random.Generator:
    if isinstance(seed, float | str):
        raise RefvarError(f"The seed must be a whole number, not {seed!r}.")
    if isinstance(seed, int):
        check_at_least("The seed", seed, 0)
    return np.random.default_rng(seed)


class Predictor:
    """Predicts which forms people would write. Get one from `Predictor.bundled`, `Predictor.load` or `db.fit`."""

    def __init__(self, model: SavedModel, language_model: str | Path | None = None) -> None:
        self._model, self._language_model_at = model, language_model

    @classmethod
    def bundled(cls) -> "Predictor":
        """The blind model that refvar fitted on the WSJ and VaREG experiments. It needs no language model."""
        return cls.load(BUNDLED)

    @classmethod
    def load(cls, path: str | Path, *, language_model: str | Path | None = None) -> "Predictor":
        """Read a saved model.

        Args:
            path: Its JSON file.
            language_model: Where its language model is, if that has moved.
        """
        return cls(read_model(Path(path).expanduser()), language_model)

    def save(self, path: str | Path) -> None:
        """Write the model as plain JSON.

        Args:
            path: The file to write.
        """
        write_model(self._model, Path(path).expanduser())

    @property
    def forms(self) -> list[str]:
        """The forms that it predicts."""
        return list(self._model.forms)

    @property
    def scores(self) -> pd.DataFrame:
        """Mean JSD a slot on held-out texts of the training experiments, by what the model is given."""
        rows = [
            (", ".join(in_order(one.given)) or "nothing", one.held_out_jsd) for one in self._model.variants
        ]
        return pd.DataFrame(rows, columns=["given", "held_out_jsd"])

    @property
    def sources(self) -> pd.DataFrame:
        """The experiments that it learnt from. `unseen_jsd` is the score on each of a model fitted on the others."""
        return pd.DataFrame(map(asdict, self._model.learnt_from))

    def __repr__(self) -> str:
        learnt = ", ".join(source.source for source in self._model.learnt_from)
        return f"<refvar.Predictor of {', '.join(self.forms)}, learnt from {learnt}>"

    @cached_property
    def _language_model(self) -> LanguageModel | None:
        return language_model_of(self._model, self._language_model_at)

    def _shares(self, texts: Sequence[GappedText], so_far: bool = False) -> list[Floats]:
        """One query serves all the texts, and takes little longer than it would for one."""
        if not texts:
            return []
        cues = cues_of(texts, self._language_model)
        own_words = " ".join(texts[0].pieces).replace(STAND_IN, "")
        warn_of_language("The text", is_english(own_words), self._model.is_english)
        for cue in STATED_CUES:
            warn_of_labels(cue, cues[cue], self._model.labels[cue])
        if features := [cue.partition(" ")[2] for cue in self._model.cues if re.match(r"\w+_feature ", cue)]:
            log.warning(
                "The model was fitted with %s, which a text alone leaves unknown.", ", ".join(features)
            )
        shares = self._model.predict(cues, blind=True, has_text_after=~(cues["ends_text"] | so_far))
        return np.split(shares, np.cumsum([len(text.roles) for text in texts])[:-1])

    @cached_property
    def _remembered_shares(self) -> Callable[[tuple[GappedText, ...]], list[Floats]]:
        return lru_cache(TEMPLATES_REMEMBERED)(self._shares)

    def _has_name(self, text: GappedText, stated: bool | None) -> bool:
        text.warn_of_unblanked_subject()
        return not name_form(self._model.form_mapping) or text.seems_named() if stated is None else stated

    def predict(
        self,
        text: str,
        subject: str | None = None,
        *,
        roles: str | Sequence[str | None] | None = None,
        animacy: str | None = None,
        has_name: bool | None = None,
        so_far: bool = False,
    ) -> pd.DataFrame:
        """The distribution that people would produce in each gap: a row a gap, and a column a form.

        Args:
            text: The text, with ___ for every reference to the subject.
            subject: Who or what the gaps refer to, such as "Ada Lovelace" or "Ada Lovelace (she/her)".
            roles: subject, object, possessive or None for each gap, or one for all.
            animacy: human or other.
            has_name: Whether the subject can be named. The default goes by its capitals.
            so_far: Predict each gap from the text before it alone, as one that ends the text is.
        """
        gapped = GappedText.of(text, subject, roles, animacy)
        [shares] = self._shares([gapped], so_far)
        if not self._has_name(gapped, has_name):
            shares = without_name(shares, self.forms, self._model.form_mapping)
        return pd.DataFrame(shares, pd.RangeIndex(len(shares), name="gap"), self.forms)

    def sample(
        self,
        text: str,
        subject: str | None = None,
        *,
        wordings: Wordings | None = None,
        seed: int | np.random.Generator | None = None,
        roles: str | Sequence[str | None] | None = None,
        animacy: str | None = None,
        has_name: bool | None = None,
        so_far: bool = False,
    ) -> Sample:
        """`realise` for a text with one referent. The result has `forms`, and `text` if `wordings` is given.

        Args:
            text: As in `predict`.
            subject: As in `predict`.
            wordings: Each form's words, such as {"name": "Ada", "pronoun": "she"}, or a dict of them by role.
            seed: The same seed gives the same draw. Without one, each call differs.
            roles: As in `predict`.
            animacy: As in `predict`.
            has_name: As in `predict`.
            so_far: As in `predict`.
        """
        random, gapped = _generator(seed), GappedText.of(text, subject, roles, animacy)
        if has_name is None and wordings and name_form(self._model.form_mapping) in wordings:
            has_name = True
        [shares] = self._shares([gapped], so_far)
        return sampled(gapped, wordings, self._has_name(gapped, has_name), shares, self._model, random)

    def realise(
        self,
        template: str,
        referents: Mapping[str, Mapping[str, Any]],
        *,
        seed: int | np.random.Generator | None = None,
        without: str | Sequence[str] = (),
        words: str | Path | None = None,
    ) -> Realisation:
        """Fill a template's gaps with references that vary, and are clear. The result has `text` and `gaps`.

        Args:
            template: A text with a gap such as {ada:subject} for every reference. {ada:object:name} fixes a form.
            referents: For each key, a dict with any of name, short_name, description, pronoun and animacy.
            seed: The same seed gives the same draw. Without one, each call differs.
            without: Forms to leave out: name, short_name, description, pronoun or reflexive.
            words: A table of the language's words, in place of the English one.
        """
        random, job = _generator(seed), Job("", read_template(template), referents)
        [plan] = plans_for([job], self._model, self._remembered_shares, words_at(words), without)
        return plan.written(plan.draw(random))

    def __getstate__(self) -> dict[str, Any]:
        # A copy in another process loads its own language model.
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_language_model", "_remembered_shares")
        }


def as_predictor(saved: str | Path | Predictor, language_model: str | Path | None) -> Predictor:
    if isinstance(saved, Predictor):
        return saved if language_model is None else Predictor(saved._model, language_model)
    is_bundled = str(saved) == "bundled" and not Path(saved).is_file()
    return Predictor.load(BUNDLED if is_bundled else saved, language_model=language_model)

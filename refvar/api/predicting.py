"""The verbs that learn from people's answers and predict new ones."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from refvar.api.analyses import Analyses
from refvar.arguments import names_in
from refvar.errors import RefvarError
from refvar.store.access import reading

if TYPE_CHECKING:
    import pandas as pd

    from refvar.api.predictor import Predictor
    from refvar.models.language.scores import LanguageModel


def _found(language_model: str | Path | None) -> LanguageModel | None:
    from refvar.models.language.scores import LanguageModel

    return None if language_model is None else LanguageModel(language_model)


def _loaded(saved: str | Path | Predictor, language_model: str | Path | None) -> Predictor:
    from refvar.api.predictor import BUNDLED, Predictor

    if isinstance(saved, Predictor):
        return saved if language_model is None else Predictor(saved._model, language_model)
    is_bundled = str(saved) == "bundled" and not Path(saved).is_file()
    return Predictor.load(BUNDLED if is_bundled else saved, language_model=language_model)


class Predicting(Analyses):
    @reading
    def fit(
        self,
        learn_from: str | Sequence[str],
        *,
        blind: bool = False,
        language_model: str | Path | None = None,
        features: str | None = None,
        seed: int = 0,
    ) -> Predictor:
        """A model of the answers in `learn_from`, one experiment or several. Keep it with its `save`.

        `blind` keeps to what a participant saw. `language_model` is a Hugging Face name or a folder, whose
        probabilities become cues. `features` names a feature set, and `seed` fixes every random choice.
        """
        from refvar.analysis.prediction.fitting import fit
        from refvar.api.predictor import Predictor

        experiments = names_in(learn_from)
        with self._analysing(features, *experiments, own_forms=False) as store:
            return Predictor(
                fit(store, experiments, blind=blind, language_model=_found(language_model), seed=seed)
            )

    @reading
    def predict(
        self,
        source: str,
        learn_from: str | None = None,
        *,
        saved: str | Path | Predictor | None = None,
        using: str | None = None,
        blind: bool = False,
        language_model: str | Path | None = None,
        name_any: bool = False,
        model: str = "best",
        features: str | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """The distribution that people would produce in each slot or mention of `source`.

        `model` learns from the experiment `learn_from`, from the LLM's answers that `using` names, and from the
        probabilities of a `language_model`. Or give `saved`: a Predictor, its file, or "bundled". `blind` keeps to
        what a participant saw. `.attrs["saw"]` says all this, for `evaluate`. `name_any` allows a name for a
        referent that a corpus never names. `features` names a feature set, and `seed` fixes every random choice.
        """
        from refvar.analysis.prediction.applying import predict_saved
        from refvar.analysis.prediction.predicting import predict

        if learn_from is not None and saved is None:
            with self._analysing(features, source, learn_from, own_forms=False) as store:
                found = _found(language_model)
                return predict(
                    store,
                    source,
                    learn_from,
                    using=using,
                    blind=blind,
                    language_model=found,
                    name_any=name_any,
                    model=model,
                    seed=seed,
                )
        if saved is None or learn_from is not None:
            raise RefvarError(
                "Give either --learn-from EXPERIMENT, or --saved with a model from `refvar fit`."
            )
        if using is not None or model != "best":
            raise RefvarError(
                "A saved model is fitted already. Leave out --using and --model, or use --learn-from."
            )
        predictor = _loaded(saved, language_model)
        with self._analysing(features, source, own_forms=False) as store:
            return predict_saved(
                store, source, predictor._model, predictor._language_model, blind=blind, name_any=name_any
            )

"""A saved model as plain JSON."""

import hashlib
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from refvar.errors import InputError
from refvar.models.cue_model import CueModel, Levels, Slope, Term
from refvar.models.saved.knowledge import in_order
from refvar.models.saved.model import LearntSource, SavedModel, UsedLanguageModel, Variant
from refvar.outputs import write_text
from refvar.tabular.text import ALWAYS_UTF8, open_text, reading

FORMAT = "refvar predictor"
# Raise it when the layout or the meaning of a cue changes, and keep reading the earlier ones.
VERSION = 1
MAX_CHARACTERS = 50_000_000
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.,\de\s]+\]")


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _written(variant: Variant) -> dict[str, Any]:
    return {
        "given": in_order(variant.given),
        "held_out_jsd": variant.held_out_jsd,
        "intercept": variant.regression.intercept.tolist(),
        "cues": {
            name: asdict(term) | {"scores": term.scores.tolist()}
            for name, term in variant.regression.terms.items()
        },
    }


def write_model(model: SavedModel, path: Path) -> None:
    content = {
        "format": FORMAT,
        "version": VERSION,
        **asdict(model),
        "variants": list(map(_written, model.variants)),
    }
    text = json.dumps(
        content | {"checksum": _checksum(content)}, indent=1, ensure_ascii=False, allow_nan=False
    )
    write_text(path, _LIST_OF_NUMBERS.sub(lambda found: "".join(found[0].split()), text) + "\n")


def _term(written: dict[str, Any]) -> Term:
    fields: dict[str, Any] = written | {"scores": np.array(written["scores"], float)}
    return Levels(**fields) if "labels" in fields else Slope(**fields)


def _variant(written: dict[str, Any]) -> Variant:
    terms = {name: _term(term) for name, term in written["cues"].items()}
    regression = CueModel(np.array(written["intercept"], float), terms)
    return Variant(frozenset(written["given"]), written["held_out_jsd"], regression)


def _content(path: Path) -> dict[str, Any]:
    with reading(path), open_text(path, ALWAYS_UTF8, "replace") as file:
        text = file.read(MAX_CHARACTERS)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or is no model from `refvar fit`: it is not whole JSON."
        ) from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is no model from `refvar fit`.")
    return content


def read_model(path: Path) -> SavedModel:
    content = _content(path)
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} is a model of version {version}, from a newer refvar; this one reads up to {VERSION}. "
            "Upgrade refvar."
        )
    # One wrong digit would give wrong predictions that look right.
    if content.pop("checksum", None) != _checksum(content):
        raise InputError(
            f"{path} is damaged, or was edited: its checksum does not match. Run `refvar fit` again."
        )
    del content["format"], content["version"]
    content["learnt_from"] = [LearntSource(**source) for source in content["learnt_from"]]
    content["language_model"] = content["language_model"] and UsedLanguageModel(**content["language_model"])
    content["variants"] = list(map(_variant, content["variants"]))
    return SavedModel(**content)

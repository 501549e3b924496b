"""Finds a language model's files without loading it, and words what can go wrong."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refvar.errors import RefvarError

SUGGESTED = "FacebookAI/roberta-base"


def not_installed() -> RefvarError:
    return RefvarError(
        "A language model needs PyTorch and transformers. In refvar's folder, run `pip install '.[lm]'`."
    )


def unusable(name: str, error: Exception) -> RefvarError:
    cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
    return RefvarError(
        f"Cannot load the language model {name!r}: {cause.rstrip('.')}. Give a Hugging Face name, such as "
        f"{SUGGESTED}, or a folder. One that needs code of its own is never run."
    )


@dataclass(frozen=True)
class ModelFiles:
    # A Hugging Face name, or the whole path of a folder.
    name: str
    # Changes whenever the model does.
    version: str
    # A masked model reads both sides of a gap, and a causal one only what is before it.
    is_masked: bool


def _is_masked(config: dict[str, Any]) -> bool:
    if kinds := config.get("architectures"):
        return any(kind.endswith(("MaskedLM", "PreTraining")) for kind in kinds)
    from transformers import CONFIG_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

    kind = config.get("model_type")
    return (
        kind in CONFIG_MAPPING
        and CONFIG_MAPPING[kind] in MODEL_FOR_MASKED_LM_MAPPING
        and not config.get("is_decoder")
    )


def find_model(name: str | Path) -> ModelFiles:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise not_installed() from error
    folder = Path(name).expanduser()
    try:
        if folder.is_dir():
            name = folder = folder.resolve()
            version = repr([(path.name, path.stat().st_mtime_ns) for path in sorted(folder.iterdir())])
        else:
            folder = Path(hf_hub_download(str(name), "config.json")).parent
            # Hugging Face names the folder by the model's commit.
            version = folder.name
        return ModelFiles(str(name), version, _is_masked(json.loads((folder / "config.json").read_bytes())))
    except ImportError as error:
        raise not_installed() from error
    except Exception as error:
        # What goes wrong with a model's files has no common class.
        raise unusable(str(name), error) from error

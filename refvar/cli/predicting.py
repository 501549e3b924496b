"""Commands that learn from people's answers and predict new ones."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from refvar.api import connect
from refvar.cli.options import DATABASE, Db, Features, Format, Output, Seed, is_for_reading, show
from refvar.errors import RefvarError
from refvar.models.predictors import MODELS
from refvar.tabular.formats import file_format
from refvar.tabular.long_tables import rendered_pieces, write_long

Blind = Annotated[bool, typer.Option("--blind", help="Use only what a participant saw.")]
LanguageModel = Annotated[
    str | None,
    typer.Option(
        help="A Hugging Face name or a folder, such as FacebookAI/roberta-base. Needs the lm extra."
    ),
]


def fit(
    learn_from: Annotated[list[str], typer.Option(help="One or more experiments whose answers are learnt.")],
    output: Annotated[Path, typer.Option(help="The .json file to write the model to.")],
    further: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    blind: Blind = False,
    language_model: LanguageModel = None,
    features: Features = None,
    seed: Seed = 0,
    db: Db = DATABASE,
) -> None:
    """Fit a model of people's answers, for `predict --saved` and for Python's refvar.Predictor."""
    if output.suffix.lower() != ".json":
        raise RefvarError(f"--output takes a file of its own whose name ends in .json, unlike {output}.")
    with connect(db, read_only=True) as database:
        model = database.fit(
            [*learn_from, *(further or [])],
            blind=blind,
            language_model=language_model,
            features=features,
            seed=seed,
        )
    model.save(output)
    show(model.sources.dropna(axis=1, how="all"), None, None)
    typer.echo()
    show(model.scores, None, None)
    typer.echo(f"Wrote {output}. Expect a higher JSD on texts unlike these.", err=True)


def predict(
    source: str,
    learn_from: Annotated[str | None, typer.Option(help="The experiment whose answers are learnt.")] = None,
    saved: Annotated[str | None, typer.Option(help="A model's file, from `refvar fit`, or bundled.")] = None,
    using: Annotated[
        str | None, typer.Option(help="An LLM's answers to the same slots, as further evidence.")
    ] = None,
    blind: Blind = False,
    language_model: LanguageModel = None,
    name_any: Annotated[
        bool, typer.Option("--name-any", help="Allow a name for a referent that the corpus never names.")
    ] = False,
    model: Annotated[str, typer.Option(help=f"One of {', '.join(MODELS)}.")] = "best",
    features: Features = None,
    seed: Seed = 0,
    db: Db = DATABASE,
    format: Format = None,
    output: Output = None,
) -> None:
    """Predict the distribution that people would produce in each slot or mention."""
    with connect(db, read_only=True) as database:
        result = database.predict(
            source,
            learn_from,
            saved=saved,
            using=using,
            blind=blind,
            language_model=language_model,
            name_any=name_any,
            model=model,
            features=features,
            seed=seed,
        )
    if not is_for_reading(format, output):
        result["saw"] = result.attrs["saw"]
    if output:
        write_long(result, output, file_format(output, format))
    else:
        sys.stdout.writelines(rendered_pieces(result, format or "table"))

"""Commands that score models and say how sure the numbers are."""

from pathlib import Path
from typing import Annotated

import typer

from refvar.api import Database, connect
from refvar.api.analyses import DEFAULT_MEASURES
from refvar.cli.options import (
    DATABASE,
    Db,
    Encoding,
    Features,
    Format,
    Frame,
    Output,
    Seed,
    is_for_reading,
    reads,
    show,
)

ABOUT_REFERENCES = """For reference, and not ranked: these rows are computed from the target itself.
People against people has a harder target, half of the answers. Compare it with jsd_against_half, never with jsd."""


def evaluate(
    against: Annotated[str, typer.Option(help="The experiment or corpus to score against.")],
    predictors: Annotated[
        list[str] | None, typer.Argument(help="Files of predictions, or loaded sources.")
    ] = None,
    table: Annotated[
        str, typer.Option("--show", help="leaderboard, tests, breakdown, worst or slots.")
    ] = "leaderboard",
    partial: Annotated[
        bool, typer.Option("--partial", help="Score all rows on the slots that all predictors have.")
    ] = False,
    top: Annotated[
        int, typer.Option(min=1, help="How many slots --show worst lists for each predictor.")
    ] = 10,
    resamples: Annotated[int, typer.Option(help="For the intervals and tests.")] = 10_000,
    out: Annotated[Path | None, typer.Option(help="Folder for a paper's table and figures.")] = None,
    measures: Annotated[str, typer.Option(help="The measures in that table.")] = DEFAULT_MEASURES,
    caption: Annotated[str | None, typer.Option(help="That table's caption.")] = None,
    encoding: Encoding = None,
    features: Features = None,
    seed: Seed = 0,
    db: Db = DATABASE,
    format: Format = None,
    output: Output = None,
) -> None:
    """Score predictions against human variation, beside baselines."""
    with connect(db, read_only=True) as database:
        result = database.evaluate(
            *(predictors or []),
            against=against,
            show=table,
            partial=partial,
            top=top,
            resamples=resamples,
            out=out,
            measures=measures,
            caption=caption,
            encoding=encoding,
            features=features,
            seed=seed,
        )
    if table != "leaderboard" or not is_for_reading(format, output):
        return show(result, format, output)
    is_reference = result["kind"] == "reference"
    result = result[[*result.columns.drop(["kind", "saw"]), "saw"]].dropna(axis=1, how="all")
    show(result[~is_reference], format, output)
    if is_reference.any():
        typer.echo(f"\n{ABOUT_REFERENCES}")
        show(result[is_reference], format, output)


def intervals(
    source: str, features: Features = None, db: Db = DATABASE, format: Format = None, output: Output = None
) -> None:
    """Give each category's distribution with 95% intervals, and shrunk toward coarser categories."""
    with connect(db, read_only=True) as database:
        result = database.intervals(source, features=features)
    brief = result[["category", "form", "n", "p", "low", "high", "shrunk_p", "is_lower_bound"]]
    show(result if format or output else brief, format, output)


@reads
def curve(
    database: Database,
    source: str,
    size: Annotated[
        list[int] | None, typer.Option(help="Mentions, or participants a slot. Repeatable.")
    ] = None,
    features: Features = None,
    seed: Seed = 0,
) -> Frame:
    """Show how JSD falls with more mentions, or more participants a slot."""
    return database.curve(source, size or (), features=features, seed=seed)

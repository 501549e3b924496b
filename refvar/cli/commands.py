"""The commands, in the order of the help."""

from typing import Annotated

import typer

from refvar.cli import (
    analyses,
    corpora,
    explaining,
    exporting,
    labelling,
    papers,
    predicting,
    queries,
    scoring,
    study,
)
from refvar.cli.guarding import guard_commands

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    papers.reproduce,
    papers.init,
    papers.fetch,
    corpora.load,
    corpora.drop,
    analyses.compare,
    explaining.explain,
    analyses.train,
    scoring.evaluate,
    labelling.label,
    labelling.review,
    predicting.fit,
    predicting.predict,
    scoring.intervals,
    scoring.curve,
    analyses.report,
    queries.views,
    exporting.export_sql,
    exporting.export,
):
    app.command()(command)
corpora.features_app.command("suggest")(explaining.suggest_features)
app.add_typer(corpora.features_app, name="features")
app.add_typer(study.app, name="study")
# A query may begin with an SQL comment, which looks like an option.
app.command(context_settings={"ignore_unknown_options": True})(queries.sql)
guard_commands(app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"refvar {version('refvar-analytics')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Measure variation in referring expressions, and score models against it."""

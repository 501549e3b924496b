"""The commands, in the order of the help, and what those print that give more than one plain table."""

import re
import sys
import textwrap
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from refvar.cli.building import Printer, add_command, pairs
from refvar.database import Database
from refvar.db.fetching import fetch_rows
from refvar.errors import RefvarError, WorseError
from refvar.files.formats import Table, file_format
from refvar.files.outputs import note_input, write_files, write_text
from refvar.files.text import lines_of
from refvar.readers.fetching import fetch
from refvar.resources import sql_text
from refvar.study.verbs import Studies

LINE_WIDTH = 78
# A corpus's text must not steer the terminal.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
EXPLAIN_SUMMARY = {
    "coefficients": "",
    "tests": "\nLikelihood-ratio tests\n",
    "groups": "\nRandom effects\n",
    "correlations": "\nTheir correlations\n",
    "fit": "\nFit\n",
    "pairs": "\nPairs: a minus b\n",
    "side_by_side": "\nThe two models\n",
    "comparison": "\nTheir test\n",
}
ABOUT_REFERENCES = """For reference, and not ranked: these rows are computed from the target itself.
People against people has a harder target, half of the answers. Compare it with jsd_against_half, never with jsd."""


def _reproduce(database: Database, printer: Printer, **options: Any) -> None:
    figures, is_asked_for = database.reproduce(**options), bool(printer.format or printer.output)
    findings = "\n\n".join(textwrap.fill(sentence, LINE_WIDTH) for sentence in figures.attrs["findings"])
    verdicts = "SELECT paper, verdict, count(*) AS figures FROM reproduction GROUP BY ALL ORDER BY ALL"
    printer.show(figures if is_asked_for else database.sql(verdicts))
    typer.echo(f"\n{findings}", err=is_asked_for)


def _init(database: Database, printer: Printer, **options: Any) -> None:
    sources = database.init(**options)
    printer.show(sources if printer.format or printer.output else sources.drop(columns="credit"))


def _compare(database: Database, printer: Printer, summary: bool, **options: Any) -> None:
    import pandas as pd

    categories = database.compare(**options)
    if "rate" in options:
        return printer.show(categories)
    means = pd.DataFrame(categories.attrs["summary"])
    if summary:
        printer.show(means)
    elif printer.is_for_reading:
        printer.show(categories[["category", "coverage", "n_a", "n_b", "jsd", "sampling_alone"]])
        sys.stdout.write(f"\n{Table.of(means).text()}")
    else:
        printer.show(categories)
        sys.stderr.write(Table.of(means).text())


def _explain(database: Database, printer: Printer, **options: Any) -> None:
    from refvar.report.explain_table import journal_tables, layout_for

    result, asked = database.explain(**options), options.get("show")
    show, run = result.attrs["show"], result.attrs["run"]
    if printer.output and printer.output.suffix.lower() == ".docx":
        from refvar.report.word import word_document

        with database._session.open() as store:
            document = word_document(journal_tables(store, run, layout_for(show)).values())
        return write_files(printer.output.parent, {printer.output.name: document})
    is_latex = printer.output and file_format(printer.output, printer.format) == "tex"
    if printer.output and is_latex and show in (layout_for(show), "comparison"):
        return write_text(printer.output, result.attrs["latex"])
    if asked or not printer.is_for_reading:
        return printer.show(result)
    with database._session.open() as store:
        for part, heading in EXPLAIN_SUMMARY.items():
            table = Table(*store.columns_and_rows(sql_text(f"report/tables/explain_{part}"), {"run": run}))
            sys.stdout.write(heading + table.text() if table.rows else "")


def _table(database: Database, printer: Printer, sources: Any = (), **options: Any) -> None:
    result = database.table(*sources, **options)
    printer.show(replace(Table.of(result), digits=1) if printer.is_for_reading else result)


def _show(database: Database, printer: Printer, **options: Any) -> None:
    result = database.show(**options)
    if not printer.is_for_reading:
        printer.show(result)
    elif "out" not in options:
        sys.stdout.write(CONTROL_CHARACTERS.sub(" ", result.attrs["text"]))
    if len(result) < result.attrs["found"]:
        typer.echo(
            f"These are {len(result):,} of {result.attrs['found']:,}. For more, give --limit.", err=True
        )


def _tree(database: Database, printer: Printer, **options: Any) -> None:
    result = database.tree(**options)
    if printer.is_for_reading and "depth" in result:
        indents = result["depth"].map("\u2502 ".__mul__)
        result = result.assign(rule=indents + result["rule"]).drop(columns=["parent", "depth"])
    printer.show(result)


def _evaluate(database: Database, printer: Printer, predictors: Any = (), **options: Any) -> None:
    try:
        result = database.evaluate(*predictors, **options)
    except WorseError as error:
        _show_scores(printer, error.result, options["show"])
        raise
    _show_scores(printer, result, options["show"])


def _show_scores(printer: Printer, result: Any, show: str) -> None:
    if show != "leaderboard" or not printer.is_for_reading:
        return printer.show(result)
    is_reference = result["kind"] == "reference"
    result = result[[*result.columns.drop(["kind", "saw"]), "saw"]].dropna(axis=1, how="all")
    printer.show(result[~is_reference])
    if is_reference.any():
        typer.echo(f"\n{ABOUT_REFERENCES}")
        printer.show(result[is_reference])


def _fit(
    database: Database,
    printer: Printer,
    learn_from: Annotated[list[str], typer.Option(help="One or more experiments whose answers are learnt.")],
    output: Annotated[Path, typer.Option(help="The .json file to write the model to.")],
    further: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    **options: Any,
) -> None:
    if output.suffix.lower() != ".json":
        raise RefvarError(f"--output takes a file of its own whose name ends in .json, unlike {output}.")
    model = database.fit([*learn_from, *(further or [])], **options)
    model.save(output)
    typer.echo(Table.of(model.sources.dropna(axis=1, how="all")).text())
    Printer().show(model.scores)
    typer.echo(f"Wrote {output}. Expect a higher JSD on texts unlike these.", err=True)


def _predict(database: Database, printer: Printer, **options: Any) -> None:
    result = database.predict(**options)
    if not printer.is_for_reading:
        result["saw"] = result.attrs["saw"]
    printer.show(result)


def _realise(database: Database, printer: Printer, **options: Any) -> None:
    result = database.realise(**options)
    is_plain = printer.is_for_reading or (
        printer.output and file_format(printer.output, printer.format) in ("table", "md")
    )
    if options["show"] == "gaps" or not is_plain:
        return printer.show(result)
    texts = [text.strip("\n") for text in result["text"]]
    whole = ("\n\n---\n\n" if any("\n" in text for text in texts) else "\n\n").join(texts) + "\n"
    if printer.output:
        return write_text(printer.output, whole)
    sys.stdout.write("\t".join(CONTROL_CHARACTERS.sub(" ", part) for part in whole.split("\t")))


def _intervals(database: Database, printer: Printer, **options: Any) -> None:
    result = database.intervals(**options)
    brief = result[["category", "form", "n", "p", "low", "high", "shrunk_p", "is_lower_bound"]]
    printer.show(result if printer.format or printer.output else brief)


def _export_sql(
    database: Database,
    printer: Printer,
    everything: Annotated[bool, typer.Option("--all", help="A script with every table and view.")] = False,
    **options: Any,
) -> None:
    if everything == ("view" in options):
        raise RefvarError("Give either a view or --all.")
    sys.stdout.write(database.export_sql(**options))


def _suggest(database: Database, printer: Printer, **options: Any) -> None:
    steps = database.suggest_features(**options)
    printer.show(steps.drop(columns="definition") if printer.is_for_reading else steps)
    advice = steps.attrs["command"] or "No feature gains more than its error."
    typer.echo(f"\n{advice}" if printer.is_for_reading else advice, err=not printer.is_for_reading)


def _design(
    database: Database,
    printer: Printer,
    referents: Annotated[
        str | None,
        typer.Option(help="Texts of each type. Default: human=20,organisation=10,place=10,other=10."),
    ] = None,
    **options: Any,
) -> None:
    given = referents.lower().replace("organization", "organisation").split(",") if referents else []
    counts = pairs("--referents", given)
    if not all(count.isdecimal() for count in counts.values()):
        raise RefvarError(
            "--referents takes whole numbers, as in human=20,organisation=10,place=10,other=10."
        )
    printer.show(database.study.design(referents={kind: int(n) for kind, n in counts.items()}, **options))


def _ask(database: Database, printer: Printer, **options: Any) -> None:
    result = database.study.ask(**options)
    if options["dry_run"] and not (printer.format or printer.output):
        if "system" in result:
            typer.echo(f"--- system ---\n{result.pop('system').iloc[0]}\n")
        for list_name, text in zip(result["list"], result.pop("prompt"), strict=True):
            typer.echo(f"--- {list_name} ---\n{text}\n")
        result = result.groupby("list", sort=False, as_index=False).sum()
    printer.show(result)
    if not options["dry_run"] and result["failed"].any():
        raise typer.Exit(1)


def _sql(
    database: Database,
    printer: Printer,
    query: Annotated[str | None, typer.Argument(help="The SQL, or - to read it from standard input.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="Read the SQL from a file.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Allow the SQL to change the database.")] = False,
    encoding: Annotated[str | None, typer.Option(help="That of the file. Default: utf-8.")] = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--param", help="A value for $NAME, as in source=wsj. Repeatable.")
    ] = None,
    features: str | None = None,
) -> None:
    """Run SQL, read-only unless --write is given."""
    if (query is None) == (file is None):
        raise RefvarError("Give either a query or -f FILE.")
    text = "".join(lines_of(file, encoding)) if file else sys.stdin.read() if query == "-" else str(query)
    # A copy of an older file for each query would be slow.
    database._session.may_upgrade = True
    store = database._session.keep_open()
    # Only DuckDB knows which files a query reads, through a pattern, a view or a name that it computes.
    if may_replace_an_input := printer.output and printer.output.is_file():
        store.execute("CALL enable_logging('FileSystem')")
    with store.using(features):
        table = database._run(text, pairs("--param", parameters or []), None, fetch_rows)
    opened = []
    # The query may have ended the logging.
    with suppress(RefvarError):
        opened = (
            store.column("SELECT path FROM duckdb_logs_parsed('FileSystem')") if may_replace_an_input else []
        )
    database.close()
    for name in set(opened):
        note_input(Path(name))
    printer.show(table)


app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
features_app = typer.Typer(
    no_args_is_help=True, help="Define categories by other features, or count other forms."
)
study_app = typer.Typer(no_args_is_help=True, help="Run a variation study with people or an LLM.")
app.add_typer(features_app, name="features")
app.add_typer(study_app, name="study")
add, add_features, add_study = (partial(add_command, group) for group in (app, features_app, study_app))

add("reproduce", Database.reproduce, run=_reproduce)
add("init", Database.init, run=_init)
add("fetch", fetch, "name", prints_table=False)
add("load", Database.load, "data...", flags={"columns": "--column", "labels": "--label"})
add("drop", Database.drop, "names...", flags={"runs": "--run"}, prints_table=False)
add("compare", Database.compare, "a b", run=_compare)
add("explain", Database.explain, "source...", flags={"labels": "--label"}, run=_explain)
add("table", Database.table, "sources...", run=_table)
add("show", Database.show, "source", run=_show)
add("tree", Database.tree, "source...", run=_tree)
add("power", Database.power, "source...")
add("train", Database.train, "source")
add("evaluate", Database.evaluate, "predictors...", flags={"train_on": None, "columns": None}, run=_evaluate)
add("label", Database.label, "source")
add("review", Database.review, "source")
add("fit", Database.fit, prints_table=False, run=_fit)
add("predict", Database.predict, "source", run=_predict)
add("realise", Database.realise, "templates", run=_realise)
add("intervals", Database.intervals, "source", run=_intervals)
add("curve", Database.curve, "source", flags={"sizes": "--size"})
add("report", Database.report, "sources...", flags={"parameters": "--param"}, prints_table=False)
add("sql", Database.sql, run=_sql)
add("views", Database.views, "name")
add(
    "export-sql",
    Database.export_sql,
    "view",
    flags={"tables": "--table", "labels": "--label"},
    prints_table=False,
    run=_export_sql,
)
add("export", Database.export, "folder")
add_features("add", Database.add_features, "name")
add_features("list", Database.features)
add_features("drop", Database.drop_features, "name", prints_table=False)
add_features("suggest", Database.suggest_features, "source", flags={"candidates": "--from"}, run=_suggest)
add_study("design", Studies.design, "name", flags={"from_source": "--from"}, run=_design)
add_study("redraw", Studies.redraw, "name tags...")
add_study("page", Studies.page, "name", prints_table=False)
add_study("qualtrics", Studies.qualtrics, "name", prints_table=False)
add_study("import", Studies.import_answers, "name paths...")
add_study("ask", Studies.ask, "name", flags={"lists": "--list"}, run=_ask)
add_study("label", Studies.label, "name")
add_study("review", Studies.review, "name")
add_study("folder", Studies.folder, "name path", prints_table=False)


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

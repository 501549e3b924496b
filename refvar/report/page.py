"""Renders a Jinja2 template with helpers for queries, tables and figures."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from refvar.arguments import listed
from refvar.db.connection import PARAMETER, Store, identifier, values_sql, with_values
from refvar.db.fetching import fetch_rows, is_empty
from refvar.db.forms import forms_in_use
from refvar.db.memory import one_thread
from refvar.db.notices import automatic_annotation
from refvar.db.query_help import warn_of_absent_values, with_nearest_names
from refvar.db.sources import kind_of, object_note
from refvar.errors import RefvarError, check_choice
from refvar.features.privacy import without_ids
from refvar.files.folders import write_set
from refvar.files.formats import Table, latex_text, markdown_text, shown
from refvar.files.outputs import note_input
from refvar.files.text import codec_of
from refvar.report.explain_table import file_name, journal_tables, latex_tables
from refvar.report.findings import finding, how_often
from refvar.report.printing import checked_digits, print_values_plainly
from refvar.report.pseudonyms import Pseudonyms
from refvar.resources import sql_text

log = logging.getLogger("refvar")

OPTIONAL = {"originals", "by", "feature_set"}
HYPOTHESES = ("H1", "H2", "H5")

TEMPLATES = Path(__file__).parent / "templates"
ESCAPES: dict[str, Callable[[str], str]] = {"html": escape, "md": markdown_text, "tex": latex_text}
MAX_SPELLED_OUT = 200
# In a regression, `object` may be the unnamed value that `subject` is set against.
SHOWS_OBJECT = re.compile(r"^object$|role\W+(object|subject)\b")


def checked_arguments(store: Store, kind: str, sql: str, given: dict[str, Any]) -> dict[str, Any]:
    """A value for each parameter of the figure's query."""
    taken = list(dict.fromkeys(name for name in PARAMETER.findall(sql) if name))
    for name in given:
        check_choice(f"argument of {kind}", name, [*taken, "name", "title", "caption"])
    arguments: dict[str, Any] = dict.fromkeys(taken) | given
    if missing := [name for name in taken if arguments[name] is None and name not in OPTIONAL]:
        raise RefvarError(f"The figure {kind} needs {' and '.join(f'{name}=' for name in missing)}.")
    for name, value in arguments.items():
        if name != "sources" and not isinstance(value, str | None):
            raise RefvarError(f"{name}= of {kind} takes one name in quotes, not {value!r}.")
    if "sources" in arguments:
        arguments["sources"] = listed(arguments["sources"])
        for source in arguments["sources"]:
            kind_of(store, source)
    # A run's results outlive its source.
    if "source" in arguments and "run" not in arguments:
        kind_of(store, arguments["source"])
    if (originals := arguments.get("originals")) is not None:
        kind_of(store, originals)
        if not store.value("SELECT count(*) FROM diffusion_matrix WHERE source = ?", [originals]):
            raise RefvarError(
                f"originals= needs an experiment whose slots have original forms, not {originals}."
            )
    if "hypothesis" in arguments:
        check_choice("hypothesis", arguments["hypothesis"], HYPOTHESES)
    return arguments


def _check_run(store: Store, arguments: dict[str, Any]) -> None:
    run, runs = arguments["run"], store.column("SELECT run FROM runs ORDER BY run")
    if run not in runs:
        raise RefvarError(f"There is no run named {run!r}. Runs: {', '.join(runs) or 'none yet'}.")
    if "source" in arguments:
        kind_of(store, arguments["source"])
    if "feature" in arguments:
        effects = "SELECT DISTINCT concat_ws(' by ', feature, by_feature) FROM explain_effects WHERE run = ?"
        asked = " by ".join(filter(None, (arguments["feature"], arguments["by"])))
        if known := sorted(store.column(effects, [run])):
            check_choice("effect", asked, known)


def check_rows(store: Store, kind: str, arguments: dict[str, Any], rows: pd.DataFrame) -> None:
    """Says why there is nothing to draw, or which of the sources the figure lacks."""
    if rows.empty:
        if "run" in arguments:
            _check_run(store, arguments)
        if kind == "scores":
            raise RefvarError(
                f"No run is saved against {arguments['source']} with these features. Use evaluate --save RUN."
            )
        given = ", ".join(f"{name}={value!r}" for name, value in arguments.items() if value is not None)
        raise RefvarError(f"There is nothing to draw for {kind} with {given}.")
    for source in arguments.get("sources", []):
        if not rows["series"].isin([source, f"{source} (parallel)"]).any():
            log.warning("The figure %s leaves out %s, which has nothing kept.", kind, source)


def _spelled_out(table: Table) -> str:
    """A query for rows that the database does not hold, if they are few."""
    if not 0 < len(table.rows) <= MAX_SPELLED_OUT:
        return ""
    return (
        "-- These results are not stored in the database, so they are written out here.\n"
        f"SELECT * FROM ({values_sql(table.rows)})\nAS results({', '.join(map(identifier, table.columns))})"
    )


class Page:
    """One report. `files` collects its figures and tables by their path in the output folder.

    `size_curve` computes a source's curve for a user's template.
    """

    def __init__(
        self,
        store: Store,
        size_curve: Callable[[str], pd.DataFrame] | None = None,
        language: str = "html",
        folder: Path | None = None,
        encoding: str | None = None,
    ) -> None:
        self.store, self.size_curve, self.language = store, size_curve, language
        self.files: dict[str, bytes] = {}
        self._pseudonyms, self._is_users = Pseudonyms(store), folder is not None
        built_in = jinja2.PrefixLoader({"refvar": jinja2.FileSystemLoader(TEMPLATES)})
        self.environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader(
                [built_in, jinja2.FileSystemLoader(folder or [], encoding=codec_of(encoding))]
            ),
            autoescape=True,
            finalize=self._as_text,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            # LaTeX writes a macro's argument as {#1}, and Markdown an anchor as {#name}.
            comment_start_string="{#" if language == "html" else "{##",
        )
        print_values_plainly(self.environment)
        self.environment.filters |= {"finding": finding, "how_often": how_often, "file_name": file_name}
        helpers = (
            self.query,
            self.value,
            self.table,
            self.figure,
            self.explain_table,
            self.leaderboard,
            self.joined_forms,
            self.explorer,
            self.saved,
            self.automatic_annotation,
        )
        self.environment.globals |= {helper.__name__: helper for helper in helpers}

    def _as_text(self, value: Any) -> Markup:
        return value if isinstance(value, Markup) else Markup(ESCAPES[self.language](shown(value, None)))

    @staticmethod
    def saved(name: str) -> str:
        return sql_text(f"report/tables/{name}")

    def _result(self, sql: str, parameters: dict[str, Any]) -> Table:
        try:
            table = fetch_rows(self.store, sql, parameters)
        except RefvarError as error:
            raise with_nearest_names(self.store, error, None) from error.__cause__
        # The built-in pages ask for much that a source may not have.
        if self._is_users and is_empty(table):
            warn_of_absent_values(self.store, sql, parameters, None)
        return table

    def query(self, sql: str, **parameters: Any) -> list[dict[str, Any]]:
        return self._result(sql, parameters).records()

    def value(self, sql: str, **parameters: Any) -> Any:
        return next((row[0] for row in self._result(sql, parameters).rows), None)

    def joined_forms(self) -> str:
        """What each form stands for that is not a plain one. Empty if all are."""
        joined = (form.partition(" = ") for form in forms_in_use(self.store))
        return " ".join(
            f"The form {name} stands for {parts.replace(' + ', ' and ')}."
            for name, _, parts in joined
            if parts
        )

    def automatic_annotation(self, sources: str | list[str]) -> list[str]:
        for source in listed(sources):
            kind_of(self.store, source)
        return automatic_annotation(self.store, listed(sources))

    @property
    def _count(self) -> int:
        """Of the tables and figures so far."""
        return len({name.rpartition(".")[0] for name in self.files})

    def _keep(self, folder: str, name: str, contents: dict[str, bytes]) -> None:
        if not re.fullmatch(r"[\w-]+", name):
            raise RefvarError(f"{name!r} cannot name a file. Use letters, digits, _ and -.")
        for ending, content in contents.items():
            if self.files.setdefault(f"{folder}/{name}.{ending}", content) != content:
                raise RefvarError(f"Two {folder} are named {name}. Give each its own name.")

    def _exhibit(self, name: str, title: str, caption: str, sql: str, **parts: Any) -> Markup:
        if sql and (self.store.feature_set or self.store.schema != "main"):
            sql = f"{self.store.search_path()};\n{sql}"
        template = self.environment.get_template(f"refvar/exhibit.{self.language}")
        return Markup(template.render(name=name, title=title, caption=caption, sql=sql, **parts))

    def _with_object_note(self, caption: str, cells: Iterable[Any], parameters: dict[str, Any]) -> str:
        if not any(isinstance(cell, str) and SHOWS_OBJECT.search(cell) for cell in cells):
            return caption
        of_run = self.store.column(
            "SELECT source FROM run_sources WHERE run = ?", [str(parameters.get("run"))]
        )
        given = [str(one) for name in ("source", "sources") for one in listed(parameters.get(name) or [])]
        note = object_note(self.store, *given, *of_run)
        return caption + f" {note}" if note else caption

    def _body(self, table: Table) -> Markup:
        return Markup(table.html() if self.language == "html" else table.rendered(self.language))

    def table(
        self,
        sql: str,
        *,
        name: str | None = None,
        title: str = "",
        caption: str = "",
        digits: int = 4,
        if_empty: str = "This table has no rows.",
        without_sql: bool = False,
        **parameters: Any,
    ) -> Markup:
        """The query's result. On a web page, `if_empty` takes the place of a table with no rows."""
        digits = checked_digits(digits)
        table = self._pseudonyms.table(replace(self._result(sql, parameters), digits=digits))
        caption = self._with_object_note(caption, (cell for row in table.rows for cell in row), parameters)
        name = name or f"table_{self._count + 1}"
        self._keep("tables", name, {"csv": table.csv().encode(), "tex": table.latex().encode()})
        readable = Table([column.replace("_", " ") for column in table.columns], table.rows, digits)
        is_explained = not table.rows and self.language == "html"
        body = Markup("<p>{}</p>").format(if_empty) if is_explained else self._body(readable)
        return self._exhibit(
            name, title, caption, "" if without_sql else with_values(sql, parameters), body=body
        )

    def _rows_to_draw(self, kind: str, given: dict[str, Any]) -> tuple[pd.DataFrame, str]:
        """With the SQL that returns them."""
        if kind == "size_curve" and self.size_curve:
            rows = self.size_curve(checked_arguments(self.store, kind, "$source", given)["source"])
            return rows, _spelled_out(Table.of(rows))
        sql = sql_text(f"report/figures/{kind}")
        if "$feature_set" in sql:
            given = {"feature_set": self.store.feature_set} | given
        parameters = checked_arguments(self.store, kind, sql, given)
        rows = self.store.frame(sql, parameters)
        check_rows(self.store, kind, parameters, rows)
        return rows, with_values(sql, parameters)

    def figure(
        self, kind: str, *, name: str | None = None, title: str = "", caption: str = "", **parameters: Any
    ) -> Markup:
        from refvar.report.figures import FIGURES, Picture, drawn, for_a_phone

        check_choice("figure", kind, FIGURES)
        rows, sql = self._rows_to_draw(kind, parameters)
        caption = self._with_object_note(
            caption, rows.select_dtypes(exclude="number").to_numpy().ravel(), parameters
        )
        files = drawn(FIGURES[kind], rows)
        name = name or f"{kind}_{self._count + 1}"
        self._keep("figures", name, files)
        image = Picture.of(files["svg"])
        narrow = for_a_phone(FIGURES[kind], rows) if self.language == "html" else None
        return self._exhibit(name, title, caption, sql, image=image, narrow=narrow)

    def explain_table(self, run: str, *, name: str | None = None, show: str = "coefficients") -> Markup:
        """A stored regression as a journal would print it."""
        from refvar.report.word import word_document

        tables, sql = journal_tables(self.store, run, show), self.saved(f"explain_{show}")
        name = name or f"table_{self._count + 1}"
        latex, estimates = latex_tables(tables, name), Table(*self.store.columns_and_rows(sql, {"run": run}))
        files = {
            "csv": estimates.csv().encode(),
            "tex": latex.encode(),
            "docx": word_document(tables.values()),
        }
        self._keep("tables", name, files)
        if self.language == "tex":
            return Markup(latex)
        if show == "coefficients":
            sql = self.saved("explain_journal")
        return Markup("\n").join(
            self._exhibit(
                f"{name}-{file_name(outcome)}",
                table.caption,
                table.notes,
                with_values(
                    sql.replace("WHERE run = $run\n", "WHERE run = $run AND outcome = $outcome\n"),
                    {"run": run, "outcome": outcome},
                ),
                body=self._body(table.plain()),
            )
            for outcome, table in tables.items()
        )

    def leaderboard(self, run: str, **options: Any) -> Markup:
        """A run that `evaluate --save` stored. It takes the options of `table`."""
        check_choice(
            "saved run", run, self.store.column("SELECT run FROM run_evaluations ORDER BY run_number")
        )
        [about, *_] = self.query("SELECT against, is_current FROM scores WHERE run = $run", run=run)
        caption = f"Mean JSD from {about['against']} in bits, with its 95% interval. Lower is better."
        changed = "" if about["is_current"] else f" {about['against']} has changed since this run."
        caption = options.pop("caption", caption) + changed
        return self.table(self.saved("scores"), run=run, caption=caption, **options)

    def explorer(self, sources: list[str]) -> Markup:
        from refvar.report.explorer import MAX_CATEGORIES, explorer_data

        if self.language != "html" or not sources:
            raise RefvarError("The explorer needs an HTML template and at least one source.")
        data = explorer_data(self.store, listed(sources), self._pseudonyms)
        if data is None:
            return Markup(f"<p>There are over {MAX_CATEGORIES:,} categories, too many for the explorer.</p>")
        values = (
            value
            for source in data["sources"]
            for category in source["categories"]
            for value in category["values"]
        )
        note = self._with_object_note("", values, {"sources": sources})
        return Markup(self.environment.get_template("refvar/explorer.html").render(data=data, note=note))

    def render(self, template: str, /, **variables: Any) -> str:
        with one_thread(self.store):
            return self.environment.get_template(template).render(variables)

    def save(self, text: str, path: Path, kind: str) -> Path:
        """Write the rendered page with its files. They replace only an earlier page of this `kind`."""
        for used in (self.environment.cache or {}).values():
            note_input(Path(str(used.filename)))
        if removed := write_set(
            path.parent, f"{kind} in {path.name}", {path.name: text.encode()} | self.files
        ):
            log.info("Removed what only the earlier page had: %s.", ", ".join(removed))
        return path


def write_regression(
    store: Store,
    source: str,
    sources: list[str],
    run: str,
    name: str,
    out: str | Path | None,
    r_folder: str | Path | None,
    r_files: dict[str, bytes],
) -> None:
    """The page and the R script of a model are one set of files, so that neither outlasts the other in a folder."""
    folder, r_folder = (Path(given).expanduser() if given else None for given in (out, r_folder))
    if r_folder and not folder and (r_folder / f"{name}.html").is_file():
        folder = r_folder
    is_together = folder and r_folder and folder.resolve() == r_folder.resolve()
    if folder:
        page = Page(store)
        text = page.render("refvar/explain.html", source=source, sources=sources, run=run, name=name)
        page.files |= r_files if is_together else {}
        log.info("Wrote %s", page.save(text, folder / f"{name}.html", "regression"))
        if not is_together and (folder / "explain.R").exists():
            log.warning("%s is not this model's script.", folder / "explain.R")
    if r_folder and not is_together:
        write_set(r_folder, f"regression in {name}.html", r_files)


def write_concordance(store: Store, source: str, where: str | None, found: Any, out: Path) -> None:
    page, path = Page(store), out if out.suffix.lower() == ".html" else out / "show.html"
    text = page.render(
        "refvar/concordance.html", source=source, condition=without_ids(store, where), found=found
    )
    log.info("Wrote %s", page.save(text, path, "concordance"))

"""Renders a Jinja2 template with helpers for queries, tables and figures."""

import base64
import re
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from refvar.errors import RefvarError, check_choice
from refvar.report.formats import Table, shown
from refvar.resources import sql_text
from refvar.store.connection import Store, with_values

TEMPLATES = Path(__file__).parent / "templates"


class Page:
    """One report. `files` collects its figures and tables by their path in the output folder."""

    def __init__(self, store: Store, seed: int = 0) -> None:
        self.store, self.seed = store, seed
        self.files: dict[str, bytes] = {}
        self.environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(TEMPLATES),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self.environment.filters["number"] = shown
        helpers = (self.query, self.value, self.table, self.figure)
        self.environment.globals |= {helper.__name__: helper for helper in helpers} | {"saved": self.saved}

    @staticmethod
    def saved(name: str) -> str:
        return sql_text(f"report/{name}")

    def query(self, sql: str, **parameters: Any) -> list[dict[str, Any]]:
        table = Table.of(self.store.frame(sql, parameters))
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

    def value(self, sql: str, **parameters: Any) -> Any:
        return self.store.value(sql, parameters)

    def _keep(self, folder: str, name: str, contents: dict[str, bytes]) -> None:
        if not re.fullmatch(r"[\w-]+", name):
            raise RefvarError(f"{name!r} cannot name a file. Use letters, digits, _ and -.")
        for ending, content in contents.items():
            if self.files.setdefault(f"{folder}/{name}.{ending}", content) != content:
                raise RefvarError(f"Two {folder} are named {name}. Give each its own name.")

    def _exhibit(self, name: str, title: str, caption: str, sql: str, **parts: Any) -> Markup:
        if sql and self.store.feature_set:
            sql = f"{self.store.search_path()};\n{sql}"
        template = self.environment.get_template("exhibit.html")
        return Markup(template.render(name=name, title=title, caption=caption, sql=sql, **parts))

    def table(
        self,
        sql: str,
        *,
        name: str | None = None,
        title: str = "",
        caption: str = "",
        digits: int = 4,
        rows: pd.DataFrame | None = None,
        **parameters: Any,
    ) -> Markup:
        """The query's result. With `rows`, those instead: something computed from the query's result."""
        table = Table.of(self.store.frame(sql, parameters) if rows is None else rows, digits)
        name = name or f"table_{len(self.files) // 2 + 1}"
        self._keep("tables", name, {"csv": table.csv().encode(), "tex": table.latex().encode()})
        readable = Table([column.replace("_", " ") for column in table.columns], table.rows, digits)
        return self._exhibit(name, title, caption, with_values(sql, parameters), body=Markup(readable.html()))

    def figure(
        self, kind: str, *, name: str | None = None, title: str = "", caption: str = "", **parameters: Any
    ) -> Markup:
        from refvar.report.figures import FIGURES, drawn

        check_choice("figure", kind, FIGURES)
        sql = sql_text(f"figures/{kind}")
        rows = self.store.frame(sql, parameters)
        if kind == "size_curve":
            from refvar.analysis.precision import size_curve

            rows = size_curve(self.store, parameters["source"], [], self.seed)
        if rows.empty:
            raise RefvarError(f"There is nothing to draw for {kind} with {parameters}.")
        files = drawn(kind, rows)
        name = name or f"{kind}_{len(self.files) // 2 + 1}"
        self._keep("figures", name, files)
        image = base64.b64encode(files["svg"]).decode()
        return self._exhibit(name, title, caption, with_values(sql, parameters), image=image)

    def write(self, template: str, path: Path, **variables: Any) -> Path:
        """Render first, so that a failure leaves an earlier report as it was."""
        page = self.environment.get_template(template).render(variables)
        for name, content in (self.files | {path.name: page.encode()}).items():
            (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
            (path.parent / name).write_bytes(content)
        return path

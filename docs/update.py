"""Rewrite the generated parts of the docs: python docs/update.py [DATA]

These are views.md, from the database's comments, and the table under each SQL block. The cookbook's
last results are rewritten only with DATA, a folder with multicast, gum, litbank and grec.
"""

import re
import shlex
import sys
import tempfile
from pathlib import Path

import refvar
from refvar.cli.commands import app
from refvar.files.formats import Table

DOCS = Path(__file__).parent
SQL_AND_RESULT = re.compile(r"(```sql\n((?:(?!```).*\n)+)```\n\n)(?:\|.*\n)+")


def reference(database: refvar.Database) -> str:
    sections = [
        "# Views and columns\n\nGenerated from the database's comments. `refvar views NAME` prints the same.\n"
    ]
    for view, description in database.views().to_numpy():
        sections.append(f"## {view}\n\n{description}\n\n{Table.of(database.views(view)).markdown()}")
    return "\n".join(sections)


def run_cookbook_commands(data: Path, database: str) -> None:
    text = (DOCS / "cookbook.md").read_text(encoding="utf-8").replace("\\\n", "")
    for line in re.findall(r"(?m)^refvar ((?:load|features) .*)", text):
        words = [word.replace("refvar-data", str(data)) for word in shlex.split(line)]
        app([*words, "--db", database], standalone_mode=False)


def generated_pages(data: Path | None = None) -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as scratch, refvar.connect(f"{scratch}/docs.duckdb") as database:
        database.init()
        if data:
            run_cookbook_commands(data, f"{scratch}/docs.duckdb")

        def with_result(found: re.Match[str]) -> str:
            needs_data = "refvar load refvar-data" in found.string[: found.start()]
            if needs_data != bool(data):
                return found[0]
            return (
                found[1]
                + Table(*database._session.keep_open().columns_and_rows(found[2]), digits=3).markdown()
            )

        pages = {
            path: SQL_AND_RESULT.sub(with_result, path.read_text(encoding="utf-8"))
            for path in (DOCS / "cookbook.md", DOCS.parent / "README.md")
        }
        return pages | {DOCS / "views.md": reference(database)}


if __name__ == "__main__":
    for data in (None, *map(Path, sys.argv[1:2])):
        for page, text in generated_pages(data).items():
            page.write_text(text, encoding="utf-8")

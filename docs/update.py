"""Rewrite the generated parts of the docs: python docs/update.py

These are views.md, from the database's comments, and the table under each SQL block.
"""

import re
from pathlib import Path

import refvar
from refvar.tabular.formats import Table

DOCS = Path(__file__).parent
SQL_AND_RESULT = re.compile(r"(```sql\n((?:(?!```).*\n)+)```\n\n)(?:\|.*\n)+")


def reference(database: refvar.Database) -> str:
    sections = [
        "# Views and columns\n\nGenerated from the database's comments. `refvar views NAME` prints the same.\n"
    ]
    for view, description in database.views().to_numpy():
        sections.append(f"## {view}\n\n{description}\n\n{Table.of(database.views(view)).markdown()}")
    return "\n".join(sections)


def generated_pages() -> dict[Path, str]:
    with refvar.connect(":memory:") as database:
        database.init()

        def with_result(found: re.Match[str]) -> str:
            return found[1] + Table(*database._store().columns_and_rows(found[2]), digits=3).markdown()

        pages = {
            path: SQL_AND_RESULT.sub(with_result, path.read_text(encoding="utf-8"))
            for path in (DOCS / "cookbook.md", DOCS.parent / "README.md")
        }
        return pages | {DOCS / "views.md": reference(database)}


if __name__ == "__main__":
    for page, text in generated_pages().items():
        page.write_text(text, encoding="utf-8")

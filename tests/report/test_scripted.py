import pandas as pd
import pytest

import refvar

HOSTILE = r"</script><img/src=x/onerror=window.hacked=1>{{7*7}}\input{x}|_$"
TEMPLATE = """{{ who }}: {{ value("SELECT kept FROM sources WHERE source = $s", s=sources[0]) }}
{% macro shout(text) %}{{ text }}!{% endmacro %}
{% for row in query("SELECT form FROM forms ORDER BY 1 LIMIT 1") %}{{ shout(row.form ~ "_&") }}{% endfor %}

{{ table("SELECT $who AS who, sum(n) AS n FROM category_counts", who=who, title="A & B") }}
{{ table("SELECT source, avg(p) FROM parallel_distribution GROUP BY source") }}
{{ figure("form_shares", sources=sources, name="shares") }}
"""


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("html", ["&lt;b&gt;_x_%: 30439", "description_&amp;!", ">55786<", "data:image/svg+xml"]),
        ("md", [r"\<b\>\_x\_%: 30439", r"description\_\&!", "| 55786 |", "(figures/shares.svg)"]),
        (
            "tex",
            [
                r"\textless{}b\textgreater{}\_x\_\%: 30439",
                r"description\_\&!",
                r"\caption{A \& B",
                "{figures/shares.pdf}",
            ],
        ),
    ],
)
def test_a_template_gives_the_same_escaped_bytes_twice(cli, tallies_file, tmp_path, language, expected):
    (tmp_path / f"mine.{language}.j2").write_text(TEMPLATE)
    for out in ("first", "second"):
        arguments = ["wsj", "--template", f"mine.{language}.j2", "--param", "who=<b>_x_%", "--out", out]
        assert cli("report", *arguments, "--db", tallies_file) == (0, f"{out}/report.{language}\n", "")
    first, second = (
        {p.name: p.read_bytes() for p in (tmp_path / out).rglob("*.*")} for out in ("first", "second")
    )
    assert first == second and "shares.pdf" in first
    assert [text for text in expected if text not in first[f"report.{language}"].decode()] == []


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n{{ missing }}", r"a.md:2: 'missing' is undefined.*--param"),
        ("\n\n{% if %}", "a.md:3: "),
        ("\n{{ query('FROM nowhere') }}", r"a.md:2: .*nowhere"),
        ("{{ figure('pie') }}", "a.md:1: Unknown figure 'pie'"),
        ("{{ table('SELECT 1', name='../x') }}", "cannot name a file"),
    ],
)
def test_a_mistake_is_located_and_writes_nothing(db, tmp_path, template, message):
    (tmp_path / "a.md").write_text(template)
    with pytest.raises(refvar.InputError, match=message):
        db.report(template=tmp_path / "a.md", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_template_is_never_overwritten(db, tmp_path):
    (tmp_path / "report.md").write_text("{{ 1 }}")
    with pytest.raises(refvar.RefvarError, match="overwrite its template"):
        db.report(template=tmp_path / "report.md", out=tmp_path)


def test_the_explorer_with_hostile_text(db, browser, tmp_path):
    sentence = "1\t{}\t_\tPROPN\t_\t_\t2\tnsubj\t_\tEntity=(e1-person-1)\n"
    sentence += "2\t<!--<script>\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"
    header = f"# newdoc id = {HOSTILE}\n# global.Entity = eid-etype-head-other\n# newpar\n"
    (tmp_path / "a.conllu").write_text(header + sentence.format(HOSTILE) * 2)
    db.load(tmp_path / "a.conllu", HOSTILE)
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.context.set_offline(True)
    page.goto(db.report(HOSTILE, "wsj", splits=0, out=tmp_path).as_uri())
    assert page.locator(".panels mark").all_inner_texts() == [HOSTILE] * 2
    assert "12,005" in page.inner_text(".panels")

    intervals = db.intervals("wsj")
    for total in (661, intervals["total"].min()):
        expected = intervals[intervals["total"] == total][:3]
        for feature in expected.columns[2:7]:
            page.select_option(f"[name={feature}]", expected[feature].iloc[0])
        shown = pd.Series(page.locator(".panels section:last-child td:last-child").all_inner_texts())
        bounds = shown.str.replace("%", "").str.split(" to ", expand=True).astype(float) / 100
        assert bounds.to_numpy() == pytest.approx(expected[["low", "high"]].to_numpy(), abs=1e-3)
    assert "Nothing with these values" in page.inner_text(".panels")
    assert not faults and page.evaluate("window.hacked") is None

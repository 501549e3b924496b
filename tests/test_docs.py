"""The manual's examples run. `console` blocks need a network or a server, and are only checked for their flags."""

import json
import re
import runpy
import shlex
import shutil
import subprocess

import pytest

from helpers import ROOT, compiled_latex, rscript_with
from public_surface import all_commands

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    return re.findall(rf"(?ms)^```({'|'.join(languages)})\n(.*?)^```", page.read_text())


def commands(block):
    words = []
    for line in block.replace("\\\n", " ").splitlines():
        words.append(line)
        try:
            command = shlex.split("\n".join(words), comments=True)
        except ValueError:
            continue
        words = []
        if command:
            yield command


@pytest.fixture
def workplace(cli, tallies_file, tmp_path):
    shutil.copy(tallies_file, tmp_path / "refvar.duckdb")
    shutil.copytree(ROOT / "data" / "example", tmp_path / "data" / "example")


def with_examples(page):
    is_slow = any("refvar reproduce" in block for _, block in blocks(page, "sh"))
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize("page", [with_examples(page) for page in PAGES if blocks(page, "sh", "python")])
def test_examples_run(page, cli, workplace):
    for language, block in blocks(page, "sh", "python"):
        if language == "python":
            exec(block, {})
            continue
        for program, *arguments in commands(block):
            assert program in ("refvar", "make", "duckdb")
            if program == "refvar":
                quick = ["--splits", 1, "--training", "counts"] if arguments[0] == "reproduce" else []
                code, _, error = cli(*arguments, *quick)
                assert code == 0, error


@pytest.mark.slow
@pytest.mark.parametrize("program", ["Rscript", "duckdb"])
def test_other_clients(program, workplace):
    if program == "duckdb" and not shutil.which(program):
        pytest.skip(f"needs {program} on the PATH")
    *_, (_, block) = blocks(ROOT / "docs" / "database.md", "r" if program == "Rscript" else "sh")
    command = [rscript_with("duckdb"), "-e", block] if program == "Rscript" else shlex.split(block)
    assert "12005" in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("with_corpora", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_generated_parts_are_current(request, with_corpora):
    data = request.getfixturevalue("shared_data") if with_corpora else None
    if with_corpora:
        request.getfixturevalue("spacy_model")
    for page, text in runpy.run_path(ROOT / "docs" / "update.py")["generated_pages"](data).items():
        assert page.read_text() == text, f"{page.name} is out of date: run python docs/update.py"


def test_every_documented_flag_exists():
    known = dict(all_commands())
    for page in PAGES:
        for words in (
            words for _, block in blocks(page, "console") for words in commands(block) if words[0] == "refvar"
        ):
            command = known.get(tuple(words[1:2])) or known[tuple(words[1:3])]
            flags = {flag for parameter in command.params for flag in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= flags, words


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                    anchor
                )


@pytest.mark.slow
def test_the_tutorial_ends_in_a_paper(cli, workplace, tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    (_, load), (_, explain), _, (_, maximal), (_, smaller) = blocks(page, "sh")
    assert cli(*next(commands(load))[1:])[0] == 0
    _, output, warnings = cli(*next(commands(explain))[1:], "--format", "json")
    assert "96 of 864" in warnings
    for row in json.loads(output):
        numbers = (f"{row[name]:.2f}" for name in ("estimate", "se", "odds_ratio"))
        cells = " | ".join([row["feature"], row["value"] or "", *numbers])
        assert " ".join(cells.split()) in page.read_text()
    assert (tmp_path / "paper" / "figures" / "explain_forest.pdf").exists()
    [(_, latex)] = blocks(page, "latex")
    assert "Overfull" not in compiled_latex(tmp_path / "paper", latex)
    assert (
        "Drop Role:Gender from (1 + Role + Gender + Role:Gender | Item)"
        in cli(*next(commands(maximal))[1:])[2]
    )
    printed = [float(number) for number in re.findall(r"\d\.\d{4}", cli(*next(commands(smaller))[1:])[1])]
    quoted = re.findall(r"(?:= |by )(\d?\.\d\d)\b", page.read_text().partition("fits no better")[2])
    assert len(quoted) == 6 and {float(one) for one in quoted} <= {round(one, 2) for one in printed}

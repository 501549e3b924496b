import json

import numpy as np
import pytest

import refvar
from helpers import compiled_latex, simulated_mentions

AWKWARD = ["50% & $x_1 #2", r"\input{/nowhere}", "<script>alert(1)</script>"]
FORMULA = "form ~ kind + grammatical_role * distance + (1 + animacy || speaker)"


@pytest.fixture
def loaded(cli):
    with refvar.connect() as database:
        database.load(simulated_mentions().assign(kind=np.resize(AWKWARD, 600)), "my_data")
    return cli


@pytest.mark.slow
@pytest.mark.parametrize("contrasts", ["treatment", "sum"])
def test_the_latex_table_compiles_as_it_is(loaded, tmp_path, contrasts):
    arguments = (
        "explain",
        "my_data",
        "--formula",
        FORMULA,
        "--contrasts",
        contrasts,
        "--where",
        "distance < 5",
    )
    assert loaded(*arguments, "--output", "model.tex")[:2] == (0, "")
    latex = (tmp_path / "model.tex").read_text(encoding="utf-8")
    slope = next(
        row for row in json.loads(loaded(*arguments, "--format", "json")[1]) if row["feature"] == "distance"
    )
    assert f"distance & $-${-slope['estimate']:.2f} & {slope['se']:.2f} &" in latex
    assert latex.count(r"\toprule") == 2
    assert latex.isascii()
    assert "Overfull" not in compiled_latex(tmp_path, r"\input{model}")


def test_the_terminal_shows_the_whole_result(loaded):
    code, output, errors = loaded("explain", "my_data")
    assert code == 0
    assert all(part in output for part in ("odds_ratio", "chi_squared", "variance", "marginal_r2"))
    assert "form ~ grammatical_role + animacy + (1 | speaker) + (1 | document)" in errors


def test_the_report_shows_each_stored_model(loaded, tmp_path, browser):
    loaded("explain", "my_data", "--formula", FORMULA)
    loaded("explain", "my_data", "--formula", "name ~ 1", "--name", "null")
    assert loaded("report", "--splits", 0)[0] == 0
    page = browser.new_page()
    page.goto((tmp_path / "refvar-report" / "report.html").as_uri())
    text = page.inner_text("main")
    assert all(part in text for part in (FORMULA, "name ~ 1", "distance is read as a number", AWKWARD[2]))
    assert "person1" not in page.content()
    drawn = page.eval_on_selector_all("img", "images => images.filter(i => i.naturalWidth).map(i => i.alt)")
    assert {"Odds ratios.", "The effect of kind.", "The effect of distance by grammatical_role."} <= set(
        drawn
    )


@pytest.mark.slow
@pytest.mark.parametrize("language", ["tex", "md", "html"])
def test_a_template_can_show_a_model(loaded, tmp_path, language):
    loaded("explain", "my_data", "--formula", FORMULA)
    (tmp_path / f"paper.{language}").write_text(
        '{{ explain_table("explain:my_data", name="model") }}\n{{ figure("forest", run="explain:my_data") }}\n'
        '{{ figure("effects", run="explain:my_data", feature="distance", by="grammatical_role", name="effect") }}'
    )
    assert loaded("report", "--template", f"paper.{language}", "--out", "out")[0] == 0
    written = (tmp_path / "out" / f"report.{language}").read_text(encoding="utf-8")
    assert "regression of name against description" in written
    assert AWKWARD[2] not in written
    assert (tmp_path / "out" / "figures" / "effect.pdf").stat().st_size > 1000
    if language == "tex":
        compiled_latex(tmp_path / "out", written)


def test_a_mistyped_run_is_named(loaded, tmp_path):
    loaded("explain", "my_data", "--formula", "name ~ 1")
    (tmp_path / "paper.md").write_text('{{ explain_table("my_data") }}')
    assert "Those from `refvar explain`: explain:my_data" in loaded("report", "--template", "paper.md")[2]


@pytest.mark.renders
def test_old_figures_and_missing_letters_are_pointed_out(cli):
    with refvar.connect() as database:
        # No font has this private-use letter.
        database.load(simulated_mentions().assign(kind=["a", "\U0010fff0"] * 300), "mine")
    errors = cli("explain", "mine", "--formula", "name ~ kind", "--out", "paper")[2]
    assert "some letters as boxes" in errors
    errors = cli("explain", "mine", "--formula", "name ~ animacy", "--out", "paper")[2]
    assert "earlier page had: figures/explain-effect-kind.pdf, figures/explain-effect-kind.svg." in errors

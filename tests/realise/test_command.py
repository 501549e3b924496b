"""`refvar realise` on files and corpora, and the bundled effects."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from refvar.realise.effects import bundled_effects
from refvar.realise.fitting import examples_in, fit_effects

DATA = Path(__file__).parents[2] / "data"
TEMPLATE = "{ada:subject} met {tom:object}. {ada:subject} sold {ada:possessive} mill. {ada:subject} left."
REFERENTS = {
    "ada": {"name": "Ada Quill", "description": ["the engineer", "the inventor"], "pronoun": "she"},
    "tom": {"name": "Tom Vane", "pronoun": "he"},
}
TABLE = (
    "Referent;Name;Description;Pronoun\nada;Ada Quill;the engineer;she\n"
    ";;;\nada;;the inventor;\ntom;Tom Vane;NA;he\n"
)


def written(folder, files):
    for name, content in files.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return [folder / name for name in files]


@pytest.mark.parametrize(
    "files",
    [
        {"t.txt": TEMPLATE, "r.csv": TABLE},
        {"t.csv": f"id,template\nt,{TEMPLATE}\n", "r.json": REFERENTS},
        {"t.jsonl": {"id": "t", "template": TEMPLATE, "referents": REFERENTS}},
        {
            "t.json": [{"id": "t", "template": TEMPLATE, "referents": {"tom": REFERENTS["tom"]}}],
            "r.csv": TABLE,
        },
    ],
)
def test_every_kind_of_file_gives_what_python_gives(db, model, tmp_path, files):
    random = np.random.default_rng([4, 0])
    expected = [model.realise(TEMPLATE, REFERENTS, seed=random).text for _ in range(40)]
    table = db.realise(*written(tmp_path, files), versions=40, seed=4)
    assert table["text"].tolist() == expected and set(table["template"]) == {"t"} and len(set(expected)) > 1


def test_templates_in_one_file_do_not_affect_each_other(db, model, tmp_path):
    templates = [TEMPLATE, "{tom:subject} came.\n\nWe saw {tom:object}. {tom:subject} left.", "Hi, {ada}."]
    paths = written(tmp_path, {"t.json": [{"template": one} for one in templates], "r.json": REFERENTS})
    gaps = db.realise(*paths, show="gaps").set_index(["template", "gap"])
    for name, template, gap in (("1", templates[0], 2), ("2", templates[1], 1)):
        alone = model.realise(template, REFERENTS).gaps
        assert 0 < gaps.loc[(name, gap), "p_pronoun"] == pytest.approx(alone.loc[gap, "p_pronoun"])


def test_the_command_prints_plain_texts_and_needs_no_database(cli, tmp_path):
    written(tmp_path, {"t.txt": "{ada:subject} blamed {ada:object}.\n", "r.csv": TABLE})
    code, out, _ = cli("realise", "t.txt", "--referents", "r.csv", "--versions", "2")
    assert (code, out) == (0, "Ada Quill blamed herself.\n\nAda Quill blamed herself.\n")
    written(tmp_path, {"long.txt": "\t{ada:subject}" + " sang and" * 50})
    assert cli("realise", "long.txt", "--referents", "r.csv", "--output", "out.txt")[0] == 0
    whole = "\tAda Quill" + " sang and" * 50 + "\n"
    assert (
        (tmp_path / "out.txt").read_text() == whole == cli("realise", "long.txt", "--referents", "r.csv")[1]
    )
    assert not list(tmp_path.glob("*.duckdb"))
    assert cli("realise", "t.txt", "--referents", "r.csv", "--output", "r.csv")[0] == 1


def test_a_markdown_template_stays_markdown_beside_a_spreadsheets_referents(cli, tmp_path):
    (tmp_path / "t.md").write_text("# Café\n\n- {ada:subject} came\n", "utf-8")
    (tmp_path / "r.csv").write_text("referent,name\nada,Zoë\n", "cp1252")
    assert cli("realise", "t.md", "--referents", "r.csv", "--encoding", "cp1252", "--output", "o.md")[0] == 0
    assert (tmp_path / "o.md").read_text("utf-8") == "# Café\n\n- Zoë came\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"t.txt": TEMPLATE, "r.csv": "referent,name\nada,Ada\nAda,\n"}, "r.csv:3: 'Ada' is spelt 'ada'"),
        ({"t.txt": TEMPLATE, "r.csv": "referent,name\nada,Ada\nada,Eve\n"}, "unknown referent"),
        ({"t.txt": "{ada}", "r.csv": "referent,name\nada,Ada\nada,Eve\n"}, "more than one name"),
        ({"t.txt": TEMPLATE, "r.csv": "referent,name\n,Ada\n"}, "r.csv:2: the row has no referent"),
        ({"t.txt": TEMPLATE, "r.json": '{"ada": {}, "ada": {}}'}, "'ada' is given twice"),
        ({"t.jsonl": "\n{broken", "r.json": REFERENTS}, "t.jsonl:2: broken JSON"),
        (
            {"t.csv": "id,template\na,{ada}\nb,{ada:x}\n", "r.json": REFERENTS},
            "Template b: {ada:x} at line 1",
        ),
        ({"t.csv": "id,template\na,{ada}\na,{ada}\n", "r.json": REFERENTS}, "two templates have the id 'a'"),
        ({"t.txt": TEMPLATE, "r.json": [1]}, "has no referents"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named(cli, tmp_path, files, message):
    templates, referents = written(tmp_path, files)
    code, _, error = cli("realise", templates.name, "--referents", referents.name)
    assert code == 1 and message in error


def test_a_corpus_is_its_own_templates(db):
    db.load(DATA / "example/stories.conllu", "stories")
    gaps = db.realise("stories", show="gaps")
    stored = db.sql("SELECT mention, text FROM mentions WHERE source = 'stories'").set_index("mention")[
        "text"
    ]
    assert len(gaps) > 5 and all(
        row.original_text.startswith(stored[row.mention]) for row in gaps.itertuples()
    )
    assert (gaps.drop_duplicates(["template", "referent"])["form"] != "pronoun").all()


@pytest.mark.slow
def test_the_bundled_effects_are_those_of_the_public_corpora(model, shared_data):
    corpora = runpy.run_path(str(DATA / "update_realiser.py"))["corpora_in"](shared_data)
    examples = examples_in(corpora, model._model, model._shares)
    for question, fresh in fit_effects(examples).regressions.items():
        own = examples[examples["question"] == question]
        # Another machine's parser may give a few other roles.
        assert np.abs(fresh(own) - bundled_effects().regressions[question](own)).mean() < 0.01

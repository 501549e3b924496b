"""No output replaces an input or a database, and a failed write keeps the earlier file."""

import errno
import inspect
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import refvar
from public_surface import all_commands
from refvar.files import outputs

MENTIONS = "form,animacy\nname,human\npronoun,human\n"
ANSWERS = "slot,form\ns1,name\ns1,pronoun\ns2,name\ns2,name\n"
PREDICTIONS = "slot,description,name,pronoun\ns1,0,0.5,0.5\ns2,0,1,0\n"
COMMANDS = dict(all_commands())
WRITTEN = {"output", "out", "glmer"}


def having(*names):
    return [
        pytest.param(words, one.opts[0], id=" ".join([*words, one.opts[0]]))
        for words, command in COMMANDS.items()
        for one in command.params
        if one.name in names
    ]


def required(words):
    """Values that get past the parser. The outputs are checked before any is looked at."""
    for one in COMMANDS[words].params:
        if one.required and one.name != "output":
            yield from [one.opts[0], "x"] if one.opts[0].startswith("-") else ["x"]


@pytest.fixture(scope="module")
def small_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    (folder / "answers.csv").write_text(ANSWERS)
    with refvar.connect(folder / "project.dat") as database:
        database.load(folder / "answers.csv", "people")
        database.sql("CREATE VIEW mine AS FROM read_csv('" + str(folder / "answers.csv") + "')")
    return folder / "project.dat"


@pytest.fixture
def project(cli, small_file, monkeypatch):
    shutil.copy(small_file, "project.dat")
    monkeypatch.setenv("REFVAR_DB", "project.dat")
    Path("in.csv").write_text(MENTIONS)
    return Path("project.dat")


@pytest.mark.parametrize(("words", "flag"), having("output"))
def test_every_output_is_checked_before_the_work(cli, project, words, flag):
    before = project.read_bytes()
    Path("folder.json").mkdir()
    for output, message in (
        ("project.dat", "holds a database"),
        ("project.dat.wal", "holds a database"),
        ("folder.json", "is a folder"),
        ("in.csv/out.json", "in.csv is a file"),
    ):
        code, _, said = cli(*words, *required(words), flag, output)
        assert code == 1 and message in said
    assert project.read_bytes() == before


@pytest.mark.parametrize(("words", "flag"), having("out", "glmer"))
def test_every_folder_is_checked_before_the_work(cli, project, words, flag):
    code, _, said = cli(*words, *required(words), flag, "in.csv/out.csv")
    assert code == 1 and "in.csv is a file" in said


PYTHON_CALLS = [
    ("reproduce", [], {"out": "in.csv"}),
    ("evaluate", [], {"against": "x", "out": "in.csv"}),
    ("explain", ["x"], {"out": "in.csv"}),
    ("explain", ["x"], {"glmer": "in.csv"}),
    ("tree", ["x", "a ~ b"], {"out": "in.csv"}),
    ("show", ["x"], {"out": "in.csv/show.html"}),
    ("report", ["x"], {"out": "in.csv"}),
    ("report", ["x"], {"output": "in.csv/report.html"}),
    ("review", ["x"], {"out": "in.csv/review.csv"}),
    ("export", [], {"folder": "in.csv"}),
    ("fetch", ["gum"], {"out": "in.csv", "mirror": "file:///no-download"}),
]


@pytest.mark.parametrize(("verb", "arguments", "options"), PYTHON_CALLS)
def test_python_checks_before_the_work_too(project, verb, arguments, options):
    with refvar.connect() as database, pytest.raises(refvar.RefvarError, match=r"in\.csv is a file"):
        getattr(database, verb)(*arguments, **options)


def test_every_output_of_a_python_verb_is_tried():
    written = {
        (name, parameter)
        for name, verb in inspect.getmembers(refvar.Database, inspect.isfunction)
        for parameter in inspect.signature(verb).parameters
        if parameter in (*WRITTEN, "folder") and not name.startswith("_")
    }
    assert written and written <= {(verb, name) for verb, _, options in PYTHON_CALLS for name in options}


def test_python_keeps_an_input_and_the_database(project):
    Path("mine.html").write_text("template")
    with refvar.connect() as database:
        for output, message in (("mine.html", "is also an input"), ("project.dat", "holds a database")):
            with pytest.raises(refvar.RefvarError, match=message):
                database.report(template="mine.html", output=output)
        assert database.sql("FROM sources")["source"].tolist() == ["people"]
    assert Path("mine.html").read_text() == "template"


@pytest.mark.parametrize(
    "arguments",
    [
        ["load", "in.csv", "--name", "mine", "--output", "in.csv"],
        ["load", "in.csv", "--name", "mine", "--output", "data/../in.csv"],
        ["load", "in.csv", "--name", "mine", "--output", "soft.csv"],
        ["load", "soft.csv", "--name", "mine", "--output", "in.csv"],
        ["load", "in.csv", "--name", "mine", "--output", "data/hard.csv"],
        ["load", "data", "--name", "mine", "--output", "data/hard.csv"],
        ["evaluate", "in.csv", "--against", "people", "--output", "in.csv"],
        ["predict", "people", "--saved", "in.csv", "--output", "./in.csv"],
        ["review", "people", "--read", "in.csv", "--out", "in.csv"],
        ["study", "review", "x", "--read", "in.csv", "--out", "in.csv"],
        ["compare", "people", "people", "--where-a", "form IN (FROM 'in.csv')", "--output", "in.csv"],
        ["sql", "-f", "in.csv", "--output", "in.csv"],
        ["sql", "FROM 'in.csv'", "--output", "in.csv"],
        ["sql", 'FROM "in.csv"', "--output", "in.csv"],
        ["sql", "FROM read_csv('da' || 'ta/*.csv')", "--output", "data/hard.csv"],
    ],
    ids=" ".join,
)
def test_an_input_is_never_the_output(cli, project, arguments):
    Path("data").mkdir()
    os.link("in.csv", "data/hard.csv")
    os.symlink("in.csv", "soft.csv")
    code, _, said = cli(*arguments)
    assert code == 1 and "is also an input" in said
    assert Path("in.csv").read_text() == Path("data/hard.csv").read_text() == MENTIONS
    assert cli("sql", "SELECT source FROM sources", "--format", "csv")[1] == "source\npeople\n"


def test_a_file_behind_a_view_is_an_input(cli, project, small_file):
    assert "is also an input" in cli("sql", "FROM mine", "--output", small_file.with_name("answers.csv"))[2]


def test_an_earlier_output_is_replaced(cli, project):
    for query in ("FROM 'in.csv'", "SELECT '*' AS star"):
        assert cli("sql", query, "--output", "out.csv") == (0, "", "")
    assert Path("out.csv").read_text() == "star\n*\n"


def test_another_database_is_refused_whatever_its_name(cli, project):
    shutil.copy(project, "other.csv")
    assert "holds a database" in cli("sql", "SELECT 1", "--output", "other.csv")[2]
    with pytest.raises(refvar.RefvarError, match="holds a database"):
        refvar.Predictor.bundled().save("other.csv")
    assert Path("other.csv").read_bytes() == project.read_bytes()


@pytest.mark.parametrize("options", [["summary.doc"], ["summary.xlsx"], ["summary.csv", "--format", "json"]])
def test_a_load_with_a_bad_output_loads_nothing(cli, project, options):
    assert cli("load", "in.csv", "--name", "mine", "--output", *options)[0] == 1
    assert cli("sql", "SELECT source FROM sources", "--format", "csv")[1] == "source\npeople\n"


def test_a_folder_of_results_does_not_replace_the_predictions_in_it(project):
    given = Path("paper/tables/leaderboard.csv")
    outputs.write_text(given, PREDICTIONS)
    with refvar.connect() as database, pytest.raises(refvar.RefvarError, match="is also an input"):
        database.evaluate({"mine": given}, against="people", out="paper", resamples=100)
    assert given.read_text() == PREDICTIONS


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk_keeps_the_earlier_file(project, name):
    pytest.importorskip("resource")
    Path(name).write_text("earlier")
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
        "from refvar.cli import main; main()"
    )
    command = [sys.executable, "-B", "-c", limited, "sql", "FROM range(5000)", "--output", name]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "The earlier file is unchanged" in done.stderr
    assert Path(name).read_text() == "earlier"
    assert sorted(os.listdir()) == ["in.csv", name, "project.dat"]


def test_several_files_are_replaced_together_or_not_at_all(tmp_path, monkeypatch):
    outputs.write_files(tmp_path, {"a": b"earlier", "b": b"earlier"})
    write_bytes = Path.write_bytes

    def filling_up(path, content):
        if content == b"too much":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", filling_up)
    with pytest.raises(refvar.RefvarError, match="No space left"):
        outputs.write_files(tmp_path, {"a": b"new", "b": b"too much"})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"] * 2


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    (real := tmp_path / "real.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    outputs.write_text(link, "new")
    assert link.is_symlink() and real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_pipe_and_standard_output_are_written_to(tmp_path, capfd):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        outputs.write_text(pipe, "through")
        assert reader.read() == "through" and pipe.is_fifo()
    os.write(1, b"first ")
    outputs.write_text(Path("/dev/stdout"), "second")
    assert capfd.readouterr().out == "first second"


def test_one_output_does_not_replace_another_of_the_same_command(cli, project):
    code, _, said = cli(
        "evaluate", "--against", "people", "--out", "a", "--output", "a/tables/leaderboard.tex"
    )
    assert code == 1 and "another output" in said
    assert "toprule" in Path("a/tables/leaderboard.tex").read_text()
    assert cli("sql", "SELECT 'new.csv'", "--output", "new.csv")[0] == 0

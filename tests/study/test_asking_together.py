"""Asking with a database file that other processes want too."""

import re
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import duckdb
import pytest

import refvar
from helpers import rows, value
from llm_server import LlmServer
from refvar import session

HOLD_UNTIL_TOLD = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"


def fill_in(prompt):
    return "\n".join(f"{mark}: it" for mark in re.findall(r"REF_[1-9]\d*_\d+", prompt))


@pytest.fixture(scope="module")
def designed(tmp_path_factory, full_file):
    folder = tmp_path_factory.mktemp("designed")
    with refvar.connect(shutil.copy(full_file, folder / "refvar.duckdb")) as database:
        database.study.design("s", from_source="wsj_human", out=folder / "s")
    return folder


@pytest.fixture
def path(designed, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    shutil.copytree(designed, tmp_path, dirs_exist_ok=True)
    return tmp_path / "refvar.duckdb"


@pytest.fixture
def server():
    with LlmServer(fill_in) as running:
        yield running


def ask(target, server, **options):
    with refvar.connect(target) as database:
        return database.study.ask(
            "s", "m", base_url=server.url, lists=["list4"], **{"repetitions": 1} | options
        )


@contextmanager
def process(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, *map(str, arguments)], text=True, **pipes) as running:
        try:
            yield running
        finally:
            running.kill()


def test_two_models_at_once_and_a_second_run_for_one_of_them(path, server):
    may_reply = threading.Event()
    server.respond = lambda prompt: may_reply.wait(120) and fill_in(prompt)
    command = ["-m", "refvar", "study", "ask", "s", "--base-url", server.url, "--db", path, "--list", "list4"]
    with ExitStack() as stack:

        def start(model):
            options = ["--model", model, "--source", model, "--repetitions", 2, "--concurrency", 1]
            return stack.enter_context(process(*command, *options))

        runs = [start("one"), start("two")]
        server.wait_for_requests(2)
        runs.append(start("one"))
        assert "Another run is asking for one" in runs[2].stderr.readline()
        with process("-m", "refvar", "sql", "SELECT count(*) FROM study_replies", "--db", path) as reader:
            assert reader.wait() == 0
        may_reply.set()
        for run in runs:
            assert run.wait(120) == 0, run.stderr.read()
    assert len(server.requests) == 4
    with refvar.connect(path) as database:
        assert rows(
            database,
            """SELECT source, count(DISTINCT participant), count(*) FROM response_records
                WHERE source IN ('one', 'two') GROUP BY ALL ORDER BY ALL""",
        ) == [("one", 2, 170), ("two", 2, 170)]


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_reply_outlasts_a_locked_database(path, server, monkeypatch, is_interrupted):
    with ExitStack() as stack:
        holders = []

        def lock_and_reply(prompt):
            holders.append(stack.enter_context(process("-c", HOLD_UNTIL_TOLD, path)))
            holders[0].stdout.readline()
            return fill_in(prompt)

        def on_waiting(*_):
            holders[0].communicate("\n")
            if is_interrupted:
                raise KeyboardInterrupt

        server.respond = lock_and_reply
        monkeypatch.setattr(session, "LOCK_WAIT", 0)
        monkeypatch.setattr(session, "log", type("Log", (), {"warning": on_waiting}))
        if is_interrupted:
            with pytest.raises(KeyboardInterrupt):
                ask(path, server)
        assert ask(path, server)["answers"].sum() == 85
    assert (len(server.requests), holders[0].returncode) == (1, 0)
    assert not list(path.parent.glob("s/*.unstored"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("DELETE FROM study_slots WHERE gap_number = 1", "changed while it was being asked"),
        (
            "INSERT INTO study_replies VALUES ('s_llm', 'list4', 9, 'other', '{}', '', '', '', '')",
            "model other",
        ),
        ("INSERT INTO study_replies VALUES ('s_llm', 'list4', 1, 'm', '{}', ?, '', '', '')", "Another run"),
    ],
)
def test_a_change_by_another_process_stops_the_run_and_keeps_the_reply(path, server, change, message):
    def change_and_reply(prompt):
        with duckdb.connect(path) as connection:
            connection.execute(change, [prompt] * change.count("?"))
        unstored.write_text("set aside before")
        return "paid for"

    unstored = path.parent / "s" / "s_llm.unstored"
    server.respond = change_and_reply
    with pytest.raises(refvar.RefvarError, match=message):
        ask(path, server, repetitions=3, concurrency=1)
    assert len(server.requests) == 1
    earlier, added = unstored.read_text().splitlines()
    assert earlier == "set aside before" and "paid for" in added


def test_a_callers_connection_and_a_prompt_file_of_the_sources_own(path, server):
    own = path.parent / "own.txt"
    own.write_text("{texts}\nBe brief. {instructions}\n")
    instructions = (path.parent / "s" / "instructions.txt").read_text("utf-8").strip()
    with duckdb.connect(path) as connection:
        ask(connection, server, prompt=own)
        assert server.prompts[0].startswith("subject: ")
        assert server.prompts[0].endswith(f"\n\nBe brief. {instructions}")
        with pytest.raises(refvar.RefvarError, match="another prompt for list list4: --prompt"):
            ask(connection, server)
        database = refvar.connect(connection)
        recorded = "SELECT any_value(settings::JSON ->> 'instructions') FROM study_replies"
        assert value(database, recorded) == f"{{texts}}\nBe brief. {instructions}"
        assert value(database, "SELECT count(*) FROM response_records WHERE source = 's_llm'") == 85


def test_the_command_shows_what_it_would_send(path, server, cli):
    (path.parent / "own.txt").write_text("Fill in.")
    (path.parent / "system.txt").write_text("Be brief.\n")
    options = ["--per-text", "--prompt", "own.txt", "--system", "system.txt", "--seed", 1, "--top-p", 0.9]
    code, output, _ = cli(
        "study",
        "ask",
        "s",
        "--model",
        "m",
        "--base-url",
        server.url,
        "--list",
        "list4",
        "--dry-run",
        *options,
    )
    assert (code, server.requests) == (0, [])
    assert output.startswith("--- system ---\nBe brief.\n\n--- list4 ---\nFill in.\n\nsubject: ")
    assert re.search(rf"list4\W+{20 * output.count('subject: ')}\b", output)

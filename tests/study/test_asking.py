import json
import pickle
import re
import subprocess
import sys
import threading
import time
from dataclasses import replace
from email.utils import formatdate
from unittest.mock import patch

import pytest

import refvar
from helpers import add_corpus, column, rows, value
from llm_server import DROP, HANG, LlmServer, Response, completion, error, rate_limit
from refvar import llm as endpoint_module
from refvar.errors import RefvarError
from refvar.llm import Endpoint, requested_wait, send_in_batches
from refvar.study.ask.asking import ask, planned_requests
from refvar.study.ask.job import Job
from refvar.study.model import Gap, Study, Text

KEY = "sk-made-up-for-this-test"


def gapped(number, subject, helper, text):
    gaps = [
        Gap(f"slot{number}.{place}", f"gap{number}_{place}", f"{number}_{place}", *found.span())
        for place, found in enumerate(re.finditer("___", text), 1)
    ]
    return Text(f"document{number}", subject, "it/its", helper, text, gaps)


LISTS = {
    "a": [gapped(1, "Oslo", "Oslo is a city.", "___ grew. We like ___."), gapped(2, "Acme", "", "Buy ___!")],
    "b": [gapped(3, "Mars", "Mars is a planet.", "___ is red.")],
}
STUDY = Study("s", None, "folder", "", "Fill the gaps.", "", "", "", "", LISTS)


def fill_in(prompt):
    return "\n".join(f"{mark}: it" for mark in re.findall(r"REF_\d+_\d+", prompt))


@pytest.fixture(autouse=True)
def no_endpoint_in_the_environment(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.fixture
def server():
    with LlmServer(fill_in) as running:
        yield running


@pytest.fixture(scope="module")
def shared_db():
    with refvar.connect(":memory:") as database:
        yield database


@pytest.fixture
def empty_db(shared_db):
    """Emptying a database is much quicker than making one."""
    for table in ("study_replies", "study_answers", "study_submissions", "study_sources"):
        shared_db._session.keep_open(create=True).execute(f"DELETE FROM {table}")
    return shared_db


def ask_without_publishing(database, job):
    database._session.keep_open(create=True)
    with patch("refvar.study.ask.asking.label_new_and_publish"):
        return ask(database._session, lambda _: job)


@pytest.fixture
def run(empty_db, server):
    def asking(study=STUDY, action=ask, *, source="llm", repetitions=1, lists=(), per_text=False, **settings):
        defaults = {"model": "m", "base_url": server.url, "retries": 0, "concurrency": 1}
        job = Job(study, Endpoint(**defaults | settings), source, repetitions, lists, per_text)
        table = (
            ask_without_publishing(empty_db, job)
            if action is ask
            else action(empty_db._session.keep_open(create=True), job)
        )
        return table.set_index("list").to_dict("index")

    return asking


def counts(**given):
    names = ("sent", "stored", "failed", "answers", "missing", "extra", "conflicting", "cut_off")
    return dict.fromkeys((*names, "refused", "prompt_cut"), 0) | given


def test_each_repetition_is_a_fresh_conversation_and_is_stored(run, server, empty_db):
    summary = run(repetitions=2, temperature=0.0, max_tokens=50)
    assert summary == {"a": counts(sent=2, stored=2, answers=6), "b": counts(sent=2, stored=2, answers=2)}
    prompt = (
        "Fill the gaps.\n\n"
        "subject: Oslo (it/its)\nhelper sentence: Oslo is a city.\ntext: REF_1_1 grew. We like REF_1_2.\n\n"
        "subject: Acme (it/its)\ntext: Buy REF_2_1!"
    )
    settings = {"max_tokens": 50, "temperature": 0}
    assert (
        server.requests[::2]
        == [{"model": "m", "messages": [{"role": "user", "content": prompt}], **settings}] * 2
    )
    reply = fill_in(prompt)
    assert rows(empty_db, "FROM study_replies WHERE list = 'a' AND repetition = 2") == [
        (
            "llm",
            "a",
            2,
            "m",
            '{"max_tokens": 50, "temperature": 0.0}',
            prompt,
            reply,
            "stop",
            completion(reply).body,
        )
    ]
    assert rows(empty_db, "SELECT submission, text FROM study_answers WHERE slot = 'slot3.1' ORDER BY 1") == [
        ("b_rep1", "it"),
        ("b_rep2", "it"),
    ]


def test_requests_overlap(run, server):
    together = threading.Barrier(3, timeout=60)
    server.respond = lambda prompt: fill_in(prompt) + "\n" * together.wait()
    assert run(repetitions=6, lists=["b"], concurrency=3) == {"b": counts(sent=6, stored=6, answers=6)}


def test_a_dry_run_sends_and_writes_nothing(run, server, empty_db):
    plan = run(action=planned_requests, repetitions=3)
    assert (server.requests, rows(empty_db, "FROM study_sources")) == ([], [])
    assert [row["requests"] for row in plan.values()] == [3, 3]
    run(lists=["b"], repetitions=2)
    assert server.prompts == [plan["b"]["prompt"]] * 2
    assert [row["requests"] for row in run(action=planned_requests, repetitions=3).values()] == [3, 1]


def test_instructions_can_follow_the_texts(run):
    prompt = run(replace(STUDY, llm_instructions="Read.\n{texts}\nAnswer."), planned_requests)["b"]["prompt"]
    assert prompt.split("\n\n")[::2] == ["Read.", "Answer."]
    assert "REF_3_1 is red." in prompt


def test_a_mark_does_not_run_into_its_neighbours(run):
    study = replace(STUDY, lists={"a": [gapped(1, "Oslo", "", "pro___2 (______)")]})
    assert run(study, planned_requests)["a"]["prompt"].endswith("text: pro REF_1_1 2 (REF_1_2 REF_1_3)")


def test_passing_faults_are_retried(run, server):
    server.script = [error(429), error(500), DROP, error(503)]
    assert run(lists=["b"], retries=4) == {"b": counts(sent=1, stored=1, answers=1)}
    assert len(server.requests) == 5


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (error(429), "HTTP 429"),
        (error(500), "HTTP 500"),
        (DROP, "connection lost"),
        (Response(200, "<html>"), "not a whole chat completion"),
        (Response(200, '{"choices": []}'), "not a whole chat completion"),
        (completion("REF_1_1: i", "error"), "not a whole chat completion"),
    ],
)
def test_a_failed_request_is_reported_and_sent_by_the_next_run(run, server, caplog, step, reason):
    server.script = [step]
    assert run() == {"a": counts(sent=1, failed=1), "b": counts(sent=1, stored=1, answers=1)}
    assert f"1 of 2 requests failed (last: {reason}" in caplog.text
    assert run() == {"a": counts(sent=1, stored=1, answers=3), "b": counts(stored=1, answers=1)}
    assert len(server.requests) == 3


@pytest.mark.parametrize("code", ["invalid_prompt", "content_filter"])
def test_a_blocked_prompt_fails_alone(run, server, caplog, code):
    server.respond = lambda prompt: error(400, code=code) if "Oslo" in prompt else fill_in(prompt)
    assert run(retries=5) == {"a": counts(sent=1, failed=1), "b": counts(sent=1, stored=1, answers=1)}
    assert len(server.requests) == 2
    assert "filter blocked 1 of 2 requests, for list a" in caplog.text


@pytest.mark.parametrize(
    ("step", "cut_off"),
    [
        (completion(None, refusal="I cannot help with that."), 0),
        (completion(None, "content_filter"), 2),
        (Response(200, '{"choices": [{"finish_reason": "content_filter"}]}'), 2),
    ],
)
def test_a_refusal_is_named_and_gets_no_advice_on_sampling(run, server, caplog, step, cut_off):
    server.respond = lambda prompt: step
    assert run(lists=["b"], repetitions=2)["b"] == counts(
        sent=2, stored=2, missing=2, refused=2, cut_off=cut_off
    )
    assert "refused or the endpoint's filter ended: 2 of 2" in caplog.text
    assert not re.search("temperature|tokens", caplog.text)


def test_a_refusal_in_prose_gets_no_advice_on_sampling(run, server, caplog):
    server.respond = lambda prompt: "Sorry, I cannot help with that."
    run(repetitions=2)
    assert "temperature" not in caplog.text


def test_a_long_wait_is_honoured_by_every_request(run, server, caplog, monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    class InstantWaits(threading.Event):
        def wait(self, seconds):
            clock.now += seconds

    clock, asked_at = Clock(), []
    monkeypatch.setattr(endpoint_module, "time", clock)
    monkeypatch.setattr("refvar.study.ask.asking.Event", InstantWaits)
    server.script = [rate_limit("600"), rate_limit("300")]
    server.respond = lambda prompt: asked_at.append(clock.now) or fill_in(prompt)
    assert run(retries=1) == {"a": counts(sent=1, failed=1), "b": counts(sent=1, stored=1, answers=1)}
    assert asked_at == [900]
    assert "Waiting 600 seconds" in caplog.text


def test_a_fault_ends_the_wait_of_other_requests(run, server):
    replies = [rate_limit("3000"), error(401)]
    # Answered any sooner, the first request would hold back the second, and nothing would end the wait.
    server.respond = lambda _: server.wait_for_requests(2) or replies.pop(0)
    with pytest.raises(RefvarError, match="key"):
        run(retries=1, concurrency=2)


def test_the_ways_to_ask_for_a_wait():
    assert requested_wait({"retry-after-ms": "1500", "retry-after": "2"}) == 1.5
    assert requested_wait({"retry-after": formatdate(time.time() + 500, usegmt=True)}) == pytest.approx(
        500, abs=9
    )
    assert [requested_wait({"retry-after": text}) for text in ("soon", "-1", "nan", "")] == [None] * 4


@pytest.mark.parametrize(
    ("ending", "is_in_environment"), [("", False), ("/chat/completions", False), ("/", True)]
)
def test_an_azure_deployment_keeps_its_query(run, server, monkeypatch, ending, is_in_environment):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.path = "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    url = f"{server.url.removesuffix('/v1')}/openai/deployments/mine{ending}?api-version=2024-10-21"
    monkeypatch.setenv("OPENAI_BASE_URL", url if is_in_environment else server.url)
    assert run(lists=["b"], base_url=None if is_in_environment else url)["b"]["answers"] == 1
    assert server.headers[0]["api-key"] == KEY


def test_text_by_text_a_repetition_is_still_one_participant(run, server, empty_db):
    server.script = ["REF_1_1: Oslo\nREF_1_2: it\nREF_2_1: a guess", error(500)]
    first = run(lists=["a"], repetitions=2, per_text=True)
    assert first == {"a": counts(sent=4, stored=3, failed=1, answers=5, missing=1, extra=1)}
    assert [re.findall("subject: (\\w+)", prompt) for prompt in server.prompts] == [["Oslo"], ["Acme"]] * 2
    again = run(lists=["a"], repetitions=2, per_text=True)
    assert again == {"a": counts(sent=1, stored=4, answers=6, extra=1)}
    assert server.prompts[4:] == ["Fill the gaps.\n\nsubject: Acme (it/its)\ntext: Buy REF_2_1!"]
    assert rows(
        empty_db,
        """SELECT participant, list(text ORDER BY slot) FROM study_submissions
            JOIN study_answers USING (source, submission) GROUP BY ALL ORDER BY 1""",
    ) == [("a_rep1", ["Oslo", "it", "it"]), ("a_rep2", ["it", "it", "it"])]


def test_each_request_has_its_own_seed_which_resuming_keeps(run, server, empty_db):
    for source, seed, repetitions in [("one", 1, 1), ("one", 1, 2), ("same", 1, 2), ("other", 2, 2)]:
        run(source=source, seed=seed, repetitions=repetitions, per_text=True)
    seeds = [request["seed"] for request in server.requests]
    assert seeds[:6] == seeds[6:12] and len(set(seeds)) == 12
    recorded = column(empty_db, "SELECT settings FROM study_replies WHERE source = 'one'")
    assert [json.loads(settings)["seed_sent"] for settings in recorded] == seeds[:6]


def test_a_system_prompt_and_top_p_are_sent(run, server):
    run(lists=["b"], system="Be brief.", top_p=0.9)
    [request] = server.requests
    assert (request["messages"][0], request["top_p"]) == ({"role": "system", "content": "Be brief."}, 0.9)
    assert set(request) == {"model", "messages", "top_p"}


def test_a_source_in_the_released_layout_resumes(run, server, empty_db):
    prompt = (
        "Fill the gaps.\n\nsubject: Mars (it/its)\nhelper sentence: Mars is a planet.\ntext: REF_3_1 is red."
    )
    empty_db._session.keep_open(create=True).execute(
        "INSERT INTO study_replies VALUES ('llm', 'b', 1, 'm', ?, ?, 'REF_3_1: Mars', 'stop', ?)",
        ['{"max_tokens": 50, "temperature": 1.0}', prompt, completion("REF_3_1: Mars").body],
    )
    summary = run(lists=["b"], repetitions=2, max_tokens=50, temperature=1)
    assert summary == {"b": counts(sent=1, stored=2, answers=2)}


@pytest.mark.parametrize(
    ("tokens", "is_cut"), [(2050, 1), (3000, 1), (4095, 1), (4096, 1), (4400, 0), (0, 0)]
)
def test_a_cut_prompt_shows_in_the_reported_usage(run, server, caplog, tokens, is_cut):
    server.script = [completion("REF_3_1: it", prompt_tokens=tokens)]
    summary = run(replace(STUDY, llm_instructions="word " * 4000), lists=["b"])
    assert summary == {"b": counts(sent=1, stored=1, answers=1, prompt_cut=is_cut)}
    assert caplog.text.count("or add --per-text") == 2 * is_cut


def test_a_silent_server_times_out(run, server, caplog):
    server.respond = lambda prompt: HANG
    assert run(lists=["b"], timeout=0.2, retries=1) == {"b": counts(sent=1, failed=1)}
    assert "no reply within 0.2 seconds" in caplog.text
    server.wait_for_requests(2)


@pytest.mark.parametrize(
    ("reason", "counted"),
    [
        ("length", "cut_off"),
        ("model_length", "cut_off"),
        (None, "cut_off"),
        ("a new reason", "cut_off"),
        ("abort", "failed"),
        ("insufficient_system_resource", "failed"),
    ],
)
def test_only_a_reply_that_ended_normally_gives_answers(run, server, empty_db, reason, counted):
    # The opening tag was in the prompt, so nothing shows that these are drafts.
    server.script = [
        completion("Let me try.\nREF_1_1: Oslo\nREF_1_2: it\nHmm, or", reason),
        "REF_1_1: the city",
    ]
    assert run(lists=["a"], repetitions=2)["a"][counted] == 1
    assert column(empty_db, "SELECT text FROM study_answers") == ["the city"]


def test_poor_replies_are_kept_and_counted(run, server, empty_db, caplog):
    server.script = [
        "",
        completion(None),
        completion("REF_1_1: Oslo\nREF_1_2: the ci", "length"),
        "REF_1_1: it\nREF_1_1: Oslo\nREF_2_1: Acme\nREF_3_1: Mars\n\ud83d",
    ]
    outcome = {"stored": 4, "answers": 1, "missing": 10, "extra": 1, "conflicting": 1, "cut_off": 1}
    assert run(lists=["a"], repetitions=4) == {"a": counts(sent=4, **outcome)}
    assert column(empty_db, "SELECT text FROM study_answers ORDER BY submission") == ["Acme"]
    assert value(empty_db, "SELECT details FROM study_submissions WHERE submission = 'a_rep4'") == {
        "repetition": "4",
        "missing_gaps": "1_2",
        "extra_gaps": "3_1",
        "conflicting_gaps": "1_1",
    }
    assert "ended: 1 of 4 (finish reason: length)" in caplog.text
    assert run(lists=["a"], repetitions=4) == {"a": counts(**outcome)}
    assert value(empty_db, "SELECT count(*) FROM study_answers") == 1


def test_identical_replies_and_a_change_of_served_model_draw_warnings(run, server, caplog):
    server.script = [completion("REF_3_1: it", model="old"), completion("REF_3_1: it", model="new")]
    run(lists=["b"], repetitions=2)
    assert "Every reply is the same for list b" in caplog.text
    assert "mixes the models new, old" in caplog.text


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (error(401, f"Wrong key {KEY[:9]}***"), "refused the key in OPENAI_API_KEY"),
        (error(403, f"{KEY} may not"), r"\[key\] may not"),
        (error(404, "no such model"), "no such model.*Check --model"),
        (error(400, "too long"), "too long"),
        (error(400, "over the context length"), "try --per-text"),
        (error(429, "pay up", code="insufficient_quota"), "pay up"),
        (error(429, type="insufficient_quota", code="not_yet_known"), "credit or spending limit"),
        (error(429, code="project_spend_limit_exceeded"), "credit or spending limit"),
        (rate_limit("86400"), "a wait of 24.0 hours"),
    ],
)
def test_a_lasting_fault_stops_the_run_and_leaves_no_source(
    run, server, empty_db, monkeypatch, step, message
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.respond = lambda prompt: step
    with pytest.raises(RefvarError, match=message) as raised:
        run(repetitions=20, concurrency=2, retries=5)
    assert KEY[:9] not in str(raised.value)
    assert (len(server.requests), rows(empty_db, "FROM study_sources")) == (2, [])


def test_replies_under_way_outlast_a_lasting_fault(run, server, empty_db):
    server.script = [error(400)]
    with pytest.raises(RefvarError, match="Replies stored so far"):
        run(repetitions=2, concurrency=4)
    assert value(empty_db, "SELECT count(*) FROM study_replies") == 3


def test_an_interrupted_caller_gets_the_replies_that_had_arrived(server):
    first_is_out, rescued = threading.Event(), []
    server.respond = lambda prompt: prompt if prompt == "first" or first_is_out.wait(60) else HANG
    before, prompts = set(threading.enumerate()), {1: "first", 2: "second"}
    batches = send_in_batches(
        Endpoint("m", server.url), prompts, rescue=lambda _, one: rescued.append(one.text)
    )
    assert [key for key, _ in next(batches)] == [1]
    senders = {thread for thread in set(threading.enumerate()) - before if thread.name.endswith("(send)")}
    first_is_out.set()
    for thread in senders:
        thread.join()
    batches.close()
    assert rescued == ["second"]


def test_a_stopped_server_is_named(run, server):
    server.__exit__()
    with pytest.raises(RefvarError, match=f"Cannot reach 127.0.0.1:{server.server_port}"):
        run()


def test_the_token_limit_takes_the_name_that_the_model_wants(run, server):
    server.script = [error(400, code="unsupported_parameter", param="max_tokens")]
    run(max_tokens=9)
    limits = [
        (request.get("max_tokens"), request.get("max_completion_tokens")) for request in server.requests
    ]
    assert limits == [(9, None), (None, 9), (None, 9)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "other"}, "from the model m, not other"),
        ({"temperature": 0.5}, "with the settings"),
        ({"top_p": 0.5, "seed": 1, "system": "Be brief."}, '"top_p": 0.5, "seed": 1, "system": "Be brief."'),
        ({"per_text": True}, 'not {"per_text": true}'),
        ({"study": replace(STUDY, llm_instructions="Guess.")}, "another prompt for list a"),
        ({"study": replace(STUDY, name="other")}, "already another source"),
    ],
)
@pytest.mark.parametrize("action", [ask, planned_requests])
def test_a_source_holds_one_way_of_asking(run, server, change, message, action):
    run(lists=["a"])
    with pytest.raises(RefvarError, match=message):
        run(action=action, lists=["b"], **change)
    assert len(server.requests) == 1
    assert run(source="second", lists=["b"], **change)["b"]["stored"] == 1


def test_a_loaded_source_is_not_taken_over(run, server, empty_db):
    add_corpus(empty_db, "loaded", [])
    with pytest.raises(RefvarError, match="already another source"):
        run(source="loaded")
    assert server.requests == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"lists": ["c"]}, "Accepted: a, b"),
        ({"repetitions": 0}, "at least 1"),
        ({"concurrency": 0}, "at least 1"),
        ({"top_p": 1.5}, "from 0 to 1"),
        ({"timeout": 0}, "more than 0"),
        ({"base_url": "127.0.0.1/v1"}, "must start with http"),
        ({"study": replace(STUDY, lists={"a": LISTS["b"] * 2})}, "called REF_3_1"),
    ],
)
def test_mistakes_are_refused(run, mistake, message):
    with pytest.raises(RefvarError, match=message):
        run(**mistake)


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(RefvarError, match=r"refvar-analytics\[llm\]"):
        run()


ASK_IN_ANOTHER_PROCESS = """
import pickle, sys, refvar
from refvar.study.ask.asking import ask
path, job = pickle.load(sys.stdin.buffer)
database = refvar.connect(path)
database._session.keep_open(create=True)
database.close()
refvar.study.ask.asking.label_new_and_publish = print
ask(database._session, lambda _: job)
"""


def test_a_killed_run_resumes_and_never_stores_the_key(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    path, job = tmp_path / "study.duckdb", Job(STUDY, Endpoint("m", server.url, concurrency=2), "llm", 5)
    server.script = ["REF_1_1: early\nREF_3_1: early"] * 3 + [HANG] * 2
    with subprocess.Popen([sys.executable, "-c", ASK_IN_ANOTHER_PROCESS], stdin=subprocess.PIPE) as process:
        try:
            process.stdin.write(pickle.dumps((path, job)))
            process.stdin.close()
            # The fifth request starts only once three replies are stored.
            server.wait_for_requests(5)
        finally:
            process.kill()
    with refvar.connect(path) as database:
        summary = ask_without_publishing(database, job)
        assert (summary["sent"].sum(), list(summary["stored"]), len(server.requests)) == (7, [5, 5], 12)
        assert value(database, "SELECT count(*) FROM study_answers WHERE text = 'early'") == 3
        assert KEY not in json.dumps(
            rows(database, "FROM study_replies") + rows(database, "FROM study_sources")
        )
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}


def test_the_published_replies_reach_their_slots(full_db, shared_data, server, tmp_path):
    replies = sorted(
        (shared_data / "wsj-variation" / "gpt-replies").iterdir(), key=lambda path: path.stem[::-1]
    )
    server.script = [path.read_text("utf-8") for path in replies]
    full_db.study.design("s", from_source="wsj_human", out=tmp_path / "s")
    # A temporary table keeps the file open, which is quicker, and must outlast the run.
    full_db.sql("CREATE TEMP TABLE mine AS SELECT 1")
    summary = full_db.study.ask("s", "m", base_url=server.url, repetitions=5, concurrency=1)
    assert summary.drop(columns="list").sum().to_dict() == counts(sent=25, stored=25, answers=2085)
    # An answer in the wrong slot would seldom be one that GPT-4 gave there.
    matching = """SELECT avg(((slot, lower(text)) IN (
            SELECT (slot, lower(trim(text))) FROM response_records WHERE source = 'wsj_gpt4'))::INTEGER)
        FROM response_records WHERE source = 's_llm'"""
    assert value(full_db, matching) > 0.95
    assert value(full_db, "FROM mine") == 1

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT
from llm_server import LlmServer, completion, error
from refvar.errors import RefvarError
from refvar.labels.answers import Label, distinct_answers, save_labels
from refvar.labels.labelling import label_in, label_with_llm, label_with_rules
from refvar.labels.referent import Original, Referent
from refvar.labels.rules import RULES, Gap, judge
from refvar.labels.words import FUNCTION_WORDS
from refvar.llm import Endpoint
from refvar.study.collected import answers_in_study
from refvar.study.model import Study, Text

PERSON = Referent(
    "Mayor Zoë Okafor", "she/her", "Zoë Okafor is a beekeeper in Port Ellen.", "Then ___ met Tom Reed."
)
MUSEUM = Referent("The Museum of Glass Art", "it/its", "It is a gallery in Leeds.", "In May ___ reopened.")
PLACE = Referent("Norland", "it/its", "Norland is a small monarchy.", "Exports from ___ rose.")
THING = Referent("Ferries", "they/them", "This is about boats.", "Two ferries sank, and ___ were raised.")
PAIR = Referent("Ann Lee and Bo Chan", "they/them", "Ann Lee and Bo Chan are two potters.", "___ left.")
CASES = {
    PERSON: {
        "pronoun": ["she", "HER", "herself", '"She"', "that she"],
        "name": ["Zoe Okafor", "okafor", "Ms. Okafor\u2019s", "Okafro", "Mayor Okafor", "Zoë"],
        "description": ["the mayor", "the beekeeper's", "beekeeper", "this woman", "Port Ellen's mayor"],
        "unacceptable": [
            "Tom Reed",
            "the",
            "",
            "?",
            "her plan",
            "Okafor's plan",
            "the firm",
            "quickly",
            "he",
            "I",
            "they",
            "Elvis Presley",
            "Zoë Kravitz",
            "the Beatles",
        ],
    },
    MUSEUM: {
        "pronoun": ["it's"],
        "name": ["the Museum of Glass Art", "MGA", "museum of glass art"],
        "description": ["the museum", "the Museum", "the Leeds gallery"],
        "unacceptable": ["Leeds", "its roof", "The Museum of Glass Art is a gallery"],
    },
    PLACE: {
        "name": ["Norland's", "Norlandish", "the kingdom of Norland"],
        "description": ["the country", "the monarchy"],
        "unacceptable": ["the king of Norland", "of the"],
    },
    THING: {"description": ["Ferries", "the ferry", "these boats"], "unacceptable": ["sank"]},
    PAIR: {"name": ["Lee and Chan"], "description": ["the potters"], "unacceptable": ["Ann Lee"]},
}


@pytest.mark.parametrize(
    ("referent", "answer", "label"),
    [
        (r, answer, label)
        for r, cases in CASES.items()
        for label, answers in cases.items()
        for answer in answers
    ],
)
def test_rules(referent, answer, label):
    assert judge(answer, referent).label == label


@pytest.mark.parametrize(
    ("subject", "pronouns", "answer", "label"),
    [
        ("Kit Marsh", "xe/xem/xyr", "Xyr", "pronoun"),
        ("Jan Novák", "er, ihn, sein", "ihn", "pronoun"),
        ("The United States", "it/its", "US", "name"),
        ("The United States", "it/its", "the U.S.", "name"),
        ("Will Hart", "he/him", "Will", "name"),
        ("Martin King", "he/him", "King", "name"),
        ("The Who", "they/them", "the Who", "name"),
        ("iPod", "", "the iPod", "name"),
    ],
)
def test_pronouns_and_names_that_look_like_something_else(subject, pronouns, answer, label):
    assert judge(answer, Referent(subject, pronouns, "", "___")).label == label


def test_a_doubtful_answer_has_less_confidence():
    sure, other_gender, padded = (judge(answer, PERSON).confidence for answer in ("she", "he", "and she"))
    assert sure > max(other_gender, padded)


PHRASES = st.text() | st.lists(st.sampled_from([*sorted(FUNCTION_WORDS), "Lee", "Dr", "Inc", "city"])).map(
    " ".join
)


@given(PHRASES, PHRASES, PHRASES)
def test_any_answer_about_any_subject_gets_a_label(answer, subject, helper):
    for referent in (Referent(subject, "they", helper, "___"), *CASES):
        assert judge(answer, referent).label in ("pronoun", "name", "description", "unacceptable")


def test_rules_agree_with_the_published_labels_of_the_tuning_half(shared_data):
    command = [sys.executable, ROOT / "benchmarks" / "labeller.py", shared_data, "--tuning-only"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # The published labels accept people's slips of case and gender, which the rules flag.
    people, gpt4 = (
        [float(one) for one in found] for found in re.findall(r"tuning +\d+ +([\d.]+) +([\d.]+)", printed)
    )
    assert min(people[1], *gpt4) >= 0.96
    assert people[0] >= 0.93


@pytest.mark.parametrize(
    ("gap", "right", "wrong"),
    [
        (Gap("subject", "Okafor", "Then ", " left."), "she", "her"),
        (Gap("subject", "Okafor", "We waited for ", " to come."), "her", "his"),
        (Gap("object", "Okafor", "We met ", "."), "herself", "she"),
        (Gap("possessive", "Okafor's", "It is ", " hive."), "her", "she"),
        (Gap("object", "she", "It was ", "."), "she", "her"),
        (Gap("unknown", "Okafor", "", ""), "her", "him"),
        (Gap("subject", "who", "a mayor ", " keeps bees"), "who", "we"),
    ],
)
def test_a_pronoun_must_suit_its_gap(gap, right, wrong):
    assert [judge(answer, PERSON, gap).label for answer in (right, wrong)] == ["pronoun", "unacceptable"]


def test_the_authors_wordings_say_what_the_subject_line_does_not():
    firm = Referent(
        "Norco", "", "", "___", [Original("it", "pronoun", "organisation"), Original("Big Blue", "name", "")]
    )
    assert [judge(answer, firm).refers for answer in ("it", "they", "Big Blue", "he", "Sony")] == [
        1,
        1,
        1,
        0,
        0,
    ]


def study_about(text, pronouns="she/her"):
    return Study("s", None, *[""] * 7, {"1": [Text("d", "Ann Lee", pronouns, "A potter.", text, [])]})


STUDY = study_about("It was ___ who won the prize.")


@pytest.fixture
def store(empty_db):
    store = empty_db._session.keep_open(create=True)
    store.execute(
        """INSERT INTO study_sources VALUES ('people', 's', 'human', NULL), ('llm', 's', 'llm', NULL),
            ('others', 't', 'human', NULL);
        INSERT INTO study_slots BY NAME SELECT unnest(['s', 't']) AS source, 'gap' AS slot, 'd' AS document;
        INSERT INTO study_answers VALUES ('people', '1', 'gap', 'she'), ('people', '2', 'gap', 'Lee'),
            ('llm', '1', 'gap', 'she'), ('llm', '2', 'gap', 'the potter'), ('others', '1', 'gap', 'Ann')"""
    )
    return store


def labels(store):
    return store.rows("SELECT text, label, labelled_by FROM study_labels ORDER BY ALL")


def test_each_distinct_answer_of_the_study_has_one_label(store, caplog):
    for _ in range(2):
        label_with_rules(store, answers_in_study(store, STUDY))
    assert labels(store) == [
        ("Lee", "name", RULES),
        ("she", "pronoun", RULES),
        ("the potter", "description", RULES),
    ]
    assert not caplog.text


def test_only_new_leaves_an_llms_label_and_a_full_run_says_that_it_replaces_it(store, caplog):
    save_labels(store, answers_in_study(store, STUDY), [Label("d", "Lee", "unacceptable", 0.1)], "llm:m")
    label_with_rules(store, answers_in_study(store, STUDY), only_new=True)
    assert [row[2] for row in labels(store)] == ["llm:m", RULES, RULES]
    label_with_rules(store, answers_in_study(store, STUDY))
    assert labels(store)[0] == ("Lee", "name", RULES)
    assert "replaced an LLM's labels for 1 " in caplog.text


def test_a_wrong_pronoun_passes_only_in_a_gap_that_misled_two_people(store):
    store.execute("UPDATE study_slots SET grammatical_role = 'subject'")
    written, label = answers_in_study(store, STUDY), []
    for source, text in (("people", "her"), ("llm", "her"), ("people", "Her")):
        store.execute("INSERT INTO study_answers VALUES (?, '3', 'gap', ?)", [source, text])
        label_with_rules(store, written, only_new=True)
        label += [answer.model_label for answer in distinct_answers(store, written) if answer.text == "her"]
    assert label == ["unacceptable", "unacceptable", "pronoun"]


def verdict(form, refers="yes"):
    return json.dumps({"form": form, "refers": refers})


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        (verdict("name"), "name"),
        (f"```json\n{verdict('Proper Name', True)}\n```", "name"),
        (verdict("pronoun", "No"), "unacceptable"),
        (verdict("none", "no"), "unacceptable"),
        (f"<think>{verdict('name')}</think>{verdict('pronoun')}", "pronoun"),
        (f"<think>{verdict('name')}", None),
        (verdict("name") + verdict("pronoun"), None),
        (verdict("none"), None),
        (verdict("...", "..."), None),
        ('{"form": "name"}', None),
        ("It is not a name.", None),
    ],
)
def test_reading_a_reply(reply, label):
    assert label_in(reply) == label


def ask(store, server, model="m"):
    label_with_llm(
        store, answers_in_study(store, STUDY), Endpoint(model, server.url, retries=0, concurrency=1)
    )


def test_an_llm_labels_each_answer_once_and_disputes_rank_low(store):
    label_with_rules(store, answers_in_study(store, STUDY))
    with LlmServer(lambda prompt: verdict("name", "no" if '"she"' in prompt else "yes")) as server:
        ask(store, server)
        ask(store, server)
        assert len(server.prompts) == 3
        assert all(
            part in server.prompts[0] for part in ("Ann Lee (she/her)", "A potter.", "___ who", '"Lee"')
        )
        assert labels(store) == [
            ("Lee", "name", "llm:m"),
            ("she", "unacceptable", "llm:m"),
            ("the potter", "name", "llm:m"),
        ]
        agreed, *disputed = (
            answer.confidence for answer in distinct_answers(store, answers_in_study(store, STUDY))
        )
        assert agreed > max(disputed)
        save_labels(
            store,
            answers_in_study(store, STUDY),
            [Label("d", "she", "pronoun", None)],
            "review",
            is_correction=True,
        )
        ask(store, server, "another")
        assert len(server.prompts) == 5


@pytest.mark.parametrize("bad", ["", "Hard to say.", error(500), completion(verdict("pronoun"), "length")])
def test_an_unusable_reply_leaves_the_earlier_label_and_is_asked_for_again(store, caplog, bad):
    label_with_rules(store, answers_in_study(store, STUDY))
    with LlmServer(lambda _: verdict("description"), [bad]) as server:
        ask(store, server)
        assert labels(store)[0] == ("Lee", "name", RULES)
        assert "no usable label for 1 of 3" in caplog.text
        ask(store, server)
    assert len(server.prompts) == 4
    assert labels(store)[0] == ("Lee", "description", "llm:m")


def test_labels_that_arrived_outlast_a_fault(store):
    with LlmServer(script=[verdict("name"), error(401)]) as server, pytest.raises(RefvarError, match="key"):
        ask(store, server)
    assert labels(store) == [("Lee", "name", "llm:m")]

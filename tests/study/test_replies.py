import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refvar.study.ask.replies import ParsedReply, parse_reply

CODES = ["3_1", "3_2", "3_10"]


@pytest.mark.parametrize(
    "reply",
    [
        "REF_3_1: Ada's\nREF_3_10: the U.S.",
        "REF 3_1:Ada's \r\n\r\nref_3_10 :  the   U.S.\r\n",
        "Here you are:\n```\nREF_3_10: the U.S.\nREF_3_1: Ada's\n```\nAnything else?",
        "1. **REF_3_1:** Ada's\n2) **REF_3_10**: *the U.S.*",
        "**REF_3_1: Ada's**\nREF_3_10: the *U.S*.",
        "- [REF_3_1]: Ada's\n* `REF_3_10` = `the U.S.`",
        '[REF_3_1: Ada\'s]\n"REF_3_10: the U.S.",',
        "REF\\_3\\_1 - Ada's\nREF\\_3\\_10 -> the U.S.",
        "REF_3_1: Ada's, REF_3_10: the U.S.",
        '{"REF_3_1": "Ada\\u0027s", "REF_3_2": null, "REF_3_10": "the U.S."}',
        '{\n  "REF_3_1": "Ada\'s",\n  "REF_3_10": "the U.S."\n}',
        "| Gap | Answer |\n|---|---|\n| REF_3_1 | Ada's |\n| REF_3_10 | the U.S. |",
        "<think>\nREF_3_1: she\nREF_3_2: her\n</think>\nREF_3_1: Ada's\nREF_3_10: the U.S.",
        "[THINK]\nREF_3_1: she\nREF_3_2: her\n[/THINK]\nREF_3_1: Ada's\nREF_3_10: the U.S.",
    ],
)
def test_layouts_give_the_same_answers(reply):
    assert parse_reply(reply, CODES) == ParsedReply({"3_1": "Ada's", "3_10": "the U.S."}, ["3_2"], [], [])


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot help with that.",
        "REF_3_1:\nREF_3_2: ___\nREF_3_10: ...",
        "REF_3_1 wrote a program",
        "text: It was clear to REF_3_1: nobody came",
        "REF_3_1: nobody came, so REF_3_2 left",
        "REF_3_1-based firms",
        "| REF_3_1 | subject | she |",
        "<think>\nREF_3_1: she\n",
    ],
)
def test_blanks_drafts_and_copied_text_are_no_answers(reply):
    assert parse_reply(reply, CODES) == ParsedReply({}, CODES, [], [])


@pytest.mark.parametrize(
    "wording", ['"Tides: A Life"', "the Smiths'", "Zoë & Co.", "M*A*S*H", "NA", "Ames, the mayor", "她"]
)
def test_wording_is_kept(wording):
    assert parse_reply(f"REF_3_1: {wording}", CODES).answers == {"3_1": wording}


def test_repeats_count_once_and_conflicts_not_at_all():
    reply = "REF_3_1: she\nREF_3_2: Ada\nREF_3_1: Ada\nREF_3_2: ada\nREF_4_1: it\nREF_4_1: its"
    assert parse_reply(reply, CODES) == ParsedReply({"3_2": "Ada"}, ["3_10"], ["3_1"], ["4_1"])


@given(st.lists(st.sampled_from(["REF_3_1", "REF 3_2", "REF_9_9", "she", "it", *': \n"|*\\[']), max_size=30))
def test_every_gap_is_accounted_for_once(pieces):
    parsed = parse_reply("".join(pieces), CODES)
    assert sorted([*parsed.answers, *parsed.missing, *parsed.conflicting]) == sorted(CODES)


def test_the_published_replies_parse_whole(shared_data):
    folder, answers = shared_data / "wsj-variation", 0
    for path in (folder / "gpt-replies").iterdir():
        texts = (folder / "lists" / path.name.partition("rep")[0]).iterdir()
        codes = [code for text in texts for code in re.findall(r"REF\s(\d+_\d+)", text.read_text("utf-8"))]
        parsed = parse_reply(path.read_text("utf-8"), codes)
        assert (path.name, parsed.missing, parsed.extra, parsed.conflicting) == (path.name, [], [], [])
        answers += len(parsed.answers)
    assert answers == 2085

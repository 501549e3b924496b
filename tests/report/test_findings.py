"""The sentences that open the reproduction follow the stored results, whatever those are."""

import pytest

from refvar.report.findings import finding, how_often, opening_sentences


def agreement(*counts):
    verdicts = ("holds" if n >= 18 else "holds in part" if n > 6 else "does not hold" for n in counts)
    return [
        {"same_ranking": n, "splits": 20, "verdict": verdict}
        for n, verdict in zip(counts, verdicts, strict=True)
    ]


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ((20, 20), "every time"),
        ((18, 20), "nearly every time"),
        ((14, 6), "only some of the time"),
        ((20, 0), "only some of the time"),
        ((6, 0), "a third of the time at most"),
        ((0, 0), "in no trial"),
    ],
)
def test_the_words_fit_every_weighting(counts, words):
    assert how_often(agreement(*counts)) == words


@pytest.mark.parametrize(
    ("verdict", "sentence"),
    [
        ("supported", "The LLM is closer to the corpus than to people"),
        ("contradicted", "The LLM is closer to people than to the corpus"),
        ("inconclusive", "The data do not show whether the LLM is closer to the corpus than to people"),
    ],
)
def test_a_finding_is_stated_and_not_the_claim(verdict, sentence):
    assert finding({"hypothesis": "H6", "verdict": verdict}) == sentence


def test_other_verdicts_give_other_sentences(empty_db):
    verdicts = dict.fromkeys(("H1", "H2", "H4", "H6"), "supported") | {
        "H3": "contradicted",
        "H5": "inconclusive",
    }
    for name, verdict in verdicts.items():
        empty_db.sql(
            "INSERT INTO hypothesis_results VALUES ('papers', ?, '', '', 0, 0, 0, 0, ?, '')", [name, verdict]
        )
    rankings, hypotheses, gpt4 = opening_sentences(empty_db._session.keep_open(), "papers", published=False)
    assert "could not be tested" in rankings and "differ from the published data" in rankings
    assert "four are supported" in hypotheses and "pronouns" not in hypotheses
    assert "H3 is contradicted, H5 is inconclusive, and H7 is untested" in hypotheses
    assert gpt4.startswith("GPT-4 is closer to the corpus") and "although the paper rejects H6" in gpt4

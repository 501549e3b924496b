"""Choosing a study's texts and gaps, previewing and redrawing them, and designing again."""

import csv
import shutil

import pytest
from small_corpus import PLAIN, design, load

import refvar
from helpers import column, rows, value
from refvar.study.design import material
from refvar.study.folder import WORDING
from refvar.study.model import stored_study


def topics_in(folder):
    with open(folder / "topics.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def study(empty_db, tmp_path):
    """Two of three like texts, each with the first three of its four mentions as gaps."""
    load(empty_db, tmp_path, PLAIN, PLAIN, PLAIN)
    design(empty_db, tmp_path / "s", texts=2)
    return empty_db


def test_a_gap_takes_a_possessive_marker_but_not_a_verb():
    text = "Ines's plane is Duarte 's, and Ines's late."
    spans = [(0, 4, "possessive"), (16, 22, "possessive"), (31, 35, "subject")]
    mentions = [material.Mention("m", 1, start, end, "", "name", role) for start, end, role in spans]
    assert (
        material.blank([material.Sentence(1, None, text)], mentions).text
        == "___ plane is ___, and ___'s late."
    )


def test_a_gap_leaves_no_half_of_a_bracket():
    mentions = [
        material.Mention("m", 1, start, end, "", "name", "subject") for start, end in ((0, 15), (23, 26))
    ]
    assert (
        material.blank([material.Sentence(1, None, "Ines (born 1980) flew (she) on.")], mentions).text
        == "___ flew (___) on."
    )


def test_a_nested_mention_disappears_with_the_outer_one(empty_db, shared_data, tmp_path):
    empty_db.load(shared_data / "awkward/nested_in_itself.conllu", "mine")
    empty_db.study.design("s", "mine", referents={"human": 1}, lists=1, min_gaps=1, out=tmp_path)
    assert rows(empty_db, "SELECT text, subject FROM study_texts") == [
        ("___ stood", "the judge in her red robe")
    ]


def test_the_papers_design_on_gum(empty_db, shared_data, tmp_path):
    empty_db.load(shared_data / "gum", "gum")
    for name, seed in (("a", 0), ("again", 0), ("other", 1)):
        covered = empty_db.study.design(name, "gum", seed=seed, out=tmp_path / name)
    assert covered["slots"].sum() == value(
        empty_db, "SELECT count(*) FROM study_slots WHERE source = 'other'"
    )
    a, again, other = ((tmp_path / name / "topics.csv").read_text() for name in ("a", "again", "other"))
    assert a == again != other
    texts = """(SELECT study, list, document, referent_type, count(*) AS gaps FROM study_texts AS t
        JOIN study_slots AS s USING (document) WHERE source = study GROUP BY ALL)"""
    assert rows(empty_db, f"SELECT min(gaps), max(gaps) FROM {texts}") == [(7, 10)]
    by_list = f"SELECT study, referent_type, count(*) AS n FROM {texts} GROUP BY study, list, referent_type"
    assert (
        value(
            empty_db,
            f"SELECT max(d) FROM (SELECT max(n) - min(n) AS d FROM ({by_list}) GROUP BY study, referent_type)",
        )
        <= 1
    )
    assert (
        len(topics_in(tmp_path / "a")) >= 35
        and 'class="warning"' not in (tmp_path / "a/preview.html").read_text()
    )
    unlisted = """FROM study_slots AS s JOIN study_texts AS t ON s.source = t.study AND s.document = t.document
        WHERE pronouns = 'it/its' AND lower(s.text) IN ('they', 'them', 'their')"""
    assert not rows(empty_db, unlisted)
    assert value(empty_db, "SELECT max(len(string_split(subject, ' '))) FROM study_texts") <= 6
    assert set(column(empty_db, "SELECT pronouns FROM study_texts")) == set(material.PRONOUN_SETS)
    assert not rows(
        empty_db, r"FROM study_texts WHERE regexp_matches(text, '___ ?[''\x{2019}(]|(called|became) ___')"
    )
    # What a gap's features say of its antecedent must be true of the text that is shown.
    unseen_antecedents = """SELECT slot FROM study_slots AS s JOIN study_records ON study = s.source
        JOIN mentions AS m ON m.source = 'gum' AND m.mention = slot
        WHERE m.sentence - m.sentence_distance
            < (settings::JSON -> 'draw' -> 'topics' -> s.document ->> 'first_sentence')::INT"""
    assert not rows(empty_db, unseen_antecedents)
    assert rows(empty_db, unseen_antecedents.replace(" < (", " >= ("))
    with pytest.raises(refvar.RefvarError, match=r"gives only place=\d+ of 500"):
        empty_db.study.design("big", "gum", referents={"place": 500}, out=tmp_path / "big")

    shared = """SELECT count(DISTINCT list) FROM study_texts WHERE document LIKE '%#%'
        GROUP BY study, split_part(document, '#', 1)"""
    assert set(column(empty_db, shared)) == {2}


def test_mentions_that_allow_only_some_forms_stay_printed(empty_db, tmp_path):
    printed = {
        "¶Ines/S again": "Ines again",
        "¶We called Ines/O .": "We called Ines.",
        "Rain became Ines/X .": "Rain became Ines.",
        "She/S ^'ll land .": "She'll land.",
        "She/S ^'s late .": "She's late.",
        "Nobody saw herself/O .": "Nobody saw herself.",
        "Take her/P own plane .": "Take her own plane.",
        "Say ( to Ines/O ) hello .": "Say ( to Ines ) hello.",
        "Say Inesh/D slowly .": "Say Inesh slowly.",
        "Ines/S ( born 1980 ) flew .": "Ines ( born 1980 ) flew.",
        "Ines/S or Duarte/C flew .": "Ines or Duarte flew.",
        "Ines/S ^, who flew ^, landed .": "Ines, who flew, landed.",
        "Her/P name was odd .": "Her name was odd.",
        "All of us were waiting for Ines/O .": "All of us were waiting for Ines.",
        "Yes ^, all of us were waiting for Ines/O .": "Yes, all of us were waiting for Ines.",
        "We picked up Ines/O .": "We picked up Ines.",
        "Meet the Ines/O ^-like pilot .": "Meet the Ines-like pilot.",
    }
    load(empty_db, tmp_path, ["Ines/S flew .", *printed, "We met her/O .", "Her/P plane left ."])
    design(empty_db, tmp_path / "s")
    assert value(empty_db, "SELECT text FROM study_texts").split() == (
        f"___ flew. {' '.join(printed.values())} We met ___. ___ plane left.".split()
    )


def test_a_passage_skips_an_infobox_and_prints_the_antecedent_of_its_first_gap(empty_db, tmp_path):
    load(
        empty_db,
        tmp_path,
        ["Ines/S x", "¶Born 1980", "¶Job pilot", "¶Home Faro", "¶Ines/S flew .", *PLAIN * 3],
    )
    design(empty_db, tmp_path / "s")
    assert value(empty_db, "SELECT text FROM study_texts") == "Ines flew. ___ flew. ___ flew. ___ flew."
    assert column(empty_db, "SELECT previous_form FROM study_slots ORDER BY gap_number") == [
        "name",
        "name",
        "pronoun",
    ]


def test_an_unsound_topic_is_only_a_last_resort(empty_db, tmp_path, caplog):
    load(empty_db, tmp_path, ["She/S flew ."] * 4, ["Ines/S ^'d fly ."] * 4, PLAIN)
    design(empty_db, tmp_path / "few", "few", texts=3)
    assert (
        len(topics_in(tmp_path / "few")) == 1
        and "human=1 of 3" in caplog.text
        and "--allow-warnings" in caplog.text
    )
    design(empty_db, tmp_path / "all", "all", texts=3, allow_warnings=True)
    assert (tmp_path / "all/preview.html").read_text().count("too few sound topics") == 2
    with pytest.raises(refvar.RefvarError, match="only human=3 of 4, even with"):
        design(empty_db, tmp_path / "s", texts=4)
    with pytest.raises(refvar.RefvarError, match="only 1 texts without warnings, for 2 lists"):
        design(empty_db, tmp_path / "s", texts=2, lists=2)
    assert not (tmp_path / "s").exists()
    design(empty_db, tmp_path / "s")


def mentions_of(form, *wordings):
    roles = ["possessive" if wording.endswith("'s") else "subject" for wording in wordings]
    return [
        material.Mention("m", 1, 0, 0, text, form, role) for text, role in zip(wordings, roles, strict=True)
    ]


@pytest.mark.parametrize(
    ("form", "is_human", "wordings", "subject"),
    [
        ("name", True, ["Duarte in 1999", "Ines Duarte (born 1980)", "Duarte's", "Duarte"], "Ines Duarte"),
        ("name", False, ["Sunny Faro", "Faro", "Faro"], "Faro"),
        ("name", False, ["The Harbour Rowing Club", "HRC", "HRC"], "the Harbour Rowing Club"),
        ("description", False, ["a new kiln, which we built", "This kiln", "our kiln"], "the new kiln"),
        ("description", False, ["the fair", "the Faro book fair", "the fair"], "the Faro book fair"),
        ("description", False, ["the goats themselves"], "the goats"),
    ],
)
def test_a_subject_is_short(form, is_human, wordings, subject):
    assert material.suggested_subject(mentions_of(form, *wordings), is_human) == subject


@pytest.mark.parametrize(
    ("used", "kind", "pronouns"),
    [
        (["itself", "its"], "", "it/its"),
        (["His"], "human", "he/him/his"),
        (["they"], "human", "they/them/their"),
        (["their"], "", "it/its"),
        ([], "plural", "they/them/their"),
        ([], "human", ""),
    ],
)
def test_pronouns_come_as_a_set(used, kind, pronouns):
    traits = "human" in kind, "plural" in kind
    assert material.suggested_pronouns(mentions_of("pronoun", *used), *traits) == pronouns


def test_the_preview_shows_wordings_warnings_and_edits_as_text(empty_db, tmp_path):
    load(empty_db, tmp_path, ["<i>Ines/S flew<script> .", "Ines/S flew ."])
    design(empty_db, tmp_path)
    page = (tmp_path / "preview.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;Ines</span><small>t1_1" in page and "<script>" not in page and "no pronouns" in page
    (tmp_path / "topics.csv").write_text("document,subject,pronouns,helper\nd0,<b>Ines,she/her,A pilot.\n")
    assert empty_db.study.redraw("s").empty
    page = (tmp_path / "preview.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Ines (she/her)" in page and "A pilot." in page and "no pronouns" not in page


def test_writing_the_pages_brings_the_preview_up_to_date(empty_db, tmp_path):
    load(empty_db, tmp_path, PLAIN)
    design(empty_db, tmp_path)
    for verb in (empty_db.study.page, empty_db.study.qualtrics):
        (tmp_path / "topics.csv").write_text(
            f"document,subject,pronouns,helper\nd0,Ines,she,For {verb.__name__}.\n"
        )
        verb("s", tmp_path / "site")
        assert f"For {verb.__name__}." in (tmp_path / "preview.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("again", ["Somebody said that {} .", "{} , said somebody ."])
def test_a_passage_with_a_pull_quote_must_be_asked_for(empty_db, tmp_path, again):
    quote = "the old runway was shorter than anybody in the whole village had remembered ."
    repeating = ["Ines/S flew .", f"¶{quote}", "¶" + again.format(quote[:-2]), "She/S flew ."]
    load(empty_db, tmp_path, repeating, repeating, ["Ines/S flew .", f"¶{quote}", "She/S flew ."])
    design(empty_db, tmp_path / "one", name="one", texts=3)
    assert [row["document"] for row in topics_in(tmp_path / "one")] == ["d2"]
    with pytest.raises(refvar.RefvarError, match="all have warnings"):
        empty_db.study.redraw("one", "t1")
    assert len(empty_db.study.redraw("one", "t1", allow_warnings=True)) == 1
    design(empty_db, tmp_path / "all", name="every", texts=3, allow_warnings=True)
    assert (tmp_path / "all" / "preview.html").read_text(encoding="utf-8").count("a sentence twice") == 2


def test_redrawing_a_text_keeps_edits_and_other_tags(study, tmp_path):
    folder = tmp_path / "s"
    first, second = topics_in(folder)
    edits = {"subject": "=Zoë", "helper": "She flies, often.", "Zoë's notes": "- checked"}
    with open(folder / "topics.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([second | edits, [*first.values(), ""], (second | edits).values()])
    (folder / "prompt.txt").write_text("Mine. {instructions}\n")
    study.study.page("s")

    ((dropped, drawn, document),) = study.study.redraw("s", ["t1", "t1_2"]).to_numpy()
    assert (dropped, drawn) == ("t1", "t3") and document not in (first["document"], second["document"])
    new, kept = topics_in(folder)
    assert (new["tag"], new["document"], new["list"], new["Zoë's notes"]) == ("t3", document, "list1", "")
    assert {name: cell.removeprefix("'") for name, cell in kept.items()} == second | edits
    assert (folder / "prompt.txt").read_text() == "Mine. {instructions}\n"
    assert [path.name for path in folder.glob("*.html")] == ["preview.html"]
    assert "t3_1" in (folder / "preview.html").read_text(encoding="utf-8")

    # What was dropped does not come back, and a request that fails changes nothing.
    slots = rows(study, "FROM study_slots ORDER BY slot")
    with pytest.raises(refvar.RefvarError, match="no other topic of type human"):
        study.study.redraw("s", ["t2_1", "t3"])
    assert rows(study, "FROM study_slots ORDER BY slot") == slots
    assert value(study, "SELECT subject FROM study_texts WHERE number = '2'") == "=Zoë"


def test_redrawing_a_gap_prints_it_and_blanks_the_next_mention(study):
    def first_text():
        gaps = "SELECT gap_name, gap_number, start_char FROM study_slots WHERE gap_name LIKE 't1%' ORDER BY 2"
        return value(study, "SELECT text FROM study_texts WHERE number = '1'"), rows(study, gaps)

    assert list(study.study.redraw("s", "t1_1")["drawn"]) == ["t1_4"]
    assert first_text() == (
        "Ines flew. ___ flew. ___ flew. ___ flew.",
        [("t1_2", 1, 11), ("t1_3", 2, 21), ("t1_4", 3, 31)],
    )
    assert list(study.study.redraw("s", ["t1_4", "t1_2"])["drawn"]) == ["", ""]
    assert first_text() == ("Ines flew. She flew. ___ flew. She flew.", [("t1_3", 1, 21)])
    for tag, message in (("t1_3", "last gap"), ("t1_1", "no text or gap t1_1")):
        with pytest.raises(refvar.RefvarError, match=message):
            study.study.redraw("s", tag)


def test_redrawing_is_refused_after_the_corpus_changes_or_answers_arrive(study, tmp_path):
    load(study, tmp_path, *[["Rita/S swam .", *PLAIN]] * 3)
    with pytest.raises(refvar.RefvarError, match="mine has changed"):
        study.study.redraw("s", "t1_1")
    study.sql("INSERT INTO study_sources VALUES ('s_human', 's', 'human', NULL)")
    with pytest.raises(refvar.RefvarError, match="has collected answers"):
        study.study.redraw("s", "t1")


def test_designing_again_never_gives_a_tag_to_another_gap(study, tmp_path):
    meanings = set()
    steps = [
        {"seed": 0},
        "t1_1",
        {"seed": 0},
        {"max_gaps": 4},
        {"seed": 3, "max_gaps": 2},
        {"seed": 1},
        {"seed": 0},
    ]
    for step in steps:
        if isinstance(step, str):
            study.study.redraw("s", step)
        else:
            design(study, tmp_path / "s", texts=2, replace=True, **step)
        if not meanings:
            assert {row["tag"] for row in topics_in(tmp_path / "s")} == {"t1", "t2"}
        meanings |= set(rows(study, "SELECT gap_name, slot FROM study_slots"))
    assert len(meanings) == len(dict(meanings)) > 15
    (tmp_path / "own.csv").write_text("ResponseId,t1_1\nR_1,she\n")
    with pytest.raises(refvar.InputError, match="no gap named t1_1"):
        study.study.import_answers("s", tmp_path / "own.csv")


def test_designing_again_deletes_only_the_pages_that_refvar_wrote(study, tmp_path):
    folder = tmp_path / "s"
    design(study, folder, texts=2, lists=2, replace=True)
    study.study.page("s")
    study.study.qualtrics("s")
    site = folder / "site"
    shutil.copy(site / "list2.html", site / "list2_edited.html")
    shutil.copy(folder / "qualtrics.qsf", folder / "mine.qsf")
    (site / "index.html").write_text("<p>My own page about refvar")
    design(study, folder, replace=True)
    left = {path.name for place in (folder, site) for path in place.glob("[!.]*.*")}
    assert left == {
        "list2_edited.html",
        "mine.qsf",
        "preview.html",
        "topics.csv",
        "pseudonyms.key",
        *WORDING.values(),
    }
    assert (site / "earlier-pages-of-s/index.html").read_text() == "<p>My own page about refvar"

    shutil.rmtree(site / "earlier-pages-of-s")
    study.study.page("s")
    design(study, tmp_path / "moved", replace=True)
    assert [path.name for path in folder.rglob("*.html")] == ["list2_edited.html"]


def test_the_pages_get_a_folder_with_nothing_that_participants_must_not_see(study, tmp_path):
    design(study, tmp_path / "s", texts=2, lists=2, replace=True)
    [folder] = {path.parent for path in study.study.page("s")}
    assert {path.name for path in folder.iterdir()} == {
        "index.html",
        "list1.html",
        "list2.html",
        ".refvar-files.json",
    }
    with pytest.raises(
        refvar.RefvarError,
        match=r"preview\.html and topics\.csv and pseudonyms\.key, which participants must not see",
    ):
        study.study.page("s", tmp_path / "s")


def test_another_studys_folder_is_never_overwritten(study, tmp_path):
    folder = tmp_path / "s"
    with pytest.raises(refvar.RefvarError, match="the folder of the study s"):
        design(study, folder, "other", replace=True)
    with refvar.connect(tmp_path / "other.duckdb") as other:
        load(other, tmp_path, PLAIN)
        with pytest.raises(refvar.RefvarError, match="never overwritten"):
            design(other, folder, replace=True)
        # Both databases now have a study s with this folder, but the files are the second's.
        shutil.rmtree(folder)
        design(other, folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for attempt in (lambda: design(study, folder, replace=True), lambda: study.study.redraw("s", "t1")):
        with pytest.raises(refvar.RefvarError, match="never overwritten"):
            attempt()
    design(study, tmp_path / "elsewhere", replace=True)
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_answers_from_before_a_redraw_still_import(study, tmp_path, caplog):
    design_id = stored_study(study._session.keep_open(), "s").design_id
    (tmp_path / "q.csv").write_text(
        f"ResponseId,refvar_design,t1_1,t1_2,t2_1\nR_1,{design_id},Ines,she,Ines\n"
    )
    study.study.import_answers("s", tmp_path / "q.csv")
    study.drop("s_human")
    study.study.redraw("s", ["t1_2"])
    for path in (tmp_path / "q.csv", *(tmp_path / "s").glob("*.backup")):
        caplog.clear()
        study.study.import_answers("s", path, source=path.suffix[1:])
        assert column(study, "SELECT text FROM responses WHERE source = ?", [path.suffix[1:]]) == ["Ines"] * 2
        assert "from before a redraw" in caplog.text


def test_designing_again_stays_in_the_studys_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with refvar.connect("project.duckdb") as database:
        load(database, tmp_path, PLAIN)
        design(database, None)
        database.study.folder("s", "materials")
        design(database, None, replace=True)
        assert database.study.folder("s") == tmp_path / "materials"


def test_pages_keep_another_studys_and_replace_their_own(study, tmp_path):
    design(study, tmp_path / "other", "other")
    for name in ("other", "s", "s"):
        study.study.page(name, tmp_path / "site")
        study.study.qualtrics(name, tmp_path / "site")
    kept = sorted(path.name for path in (tmp_path / "site").glob("earlier-*/*"))
    assert kept == ["index.html", "list1.html", "qualtrics.qsf", "qualtrics.txt"]

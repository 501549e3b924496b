"""The pages in a browser, against a stand-in server: assigning lists, sending, and sharing a browser."""

import json
import re
import shutil
from collections import Counter

import pytest
from small_corpus import PLAIN, design, load

import refvar
from helpers import column, rows
from pipe_server import LOST, PipeServer
from small_study import add_study, translate

LONG = "the first woman to fly the northern route"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with refvar.connect(":memory:") as database:
        yield add_study(database, tmp_path_factory.mktemp("study"), lists=3)


@pytest.fixture
def server(tmp_path):
    with PipeServer(tmp_path, conditions=3) as running:
        yield running


@pytest.fixture
def tab(browser, server):
    """Opens an address in a new tab of one browser profile. The pauses between retries are cut short."""
    context = browser.new_context()
    context.set_default_timeout(15_000)
    context.add_init_script(
        "{ const wait = setTimeout; window.setTimeout = (run, ms) => wait(run, ms < 10000 ? 5 : ms); }"
    )
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))

    def open_tab(address):
        page = context.new_page()
        page.goto(f"{server.pages}/{address}", wait_until="commit")
        return settled(page)

    yield open_tab
    context.close()
    assert errors == []


def settled(page):
    page.wait_for_selector("form:visible, #returning:visible, #outcome:visible")
    return page


def list_of(page):
    page.wait_for_selector("form", state="attached")
    return page.get_attribute("form", "data-list")


def answer(page, *wordings):
    page.check("[name=consent]")
    for number, wording in enumerate(wordings):
        page.locator(".gap").nth(number).fill(wording)


def shown(page):
    return page.eval_on_selector_all(".gap", "gaps => gaps.map(gap => gap.value)")


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return json.loads(download.value.path().read_text())


def code_of(page):
    return page.inner_text("#your-code")[-6:]


def enter_code(page, code):
    page.fill("#typed-code", code)
    page.keyboard.press("Enter")


def write_sending_pages(study, server, folder, **options):
    study.study.page("s", folder, datapipe="abc123", post_to=f"{server.api}/data/", **options)


def test_a_counter_assigns_lists_in_turn_and_a_person_keeps_theirs(study, server, tab, tmp_path):
    study.study.page("s", tmp_path, counter=f"{server.api}/condition/")
    lists = [list_of(tab(f"?PROLIFIC_PID={id}")) for id in ("a", "b", "a", "c", "d")]
    assert lists == ["list1", "list2", "list1", "list3", "list1"] and server.drawn == 4


def test_without_a_working_counter_the_id_decides(study, server, tab, tmp_path):
    server.conditions = 0
    study.study.page("s", tmp_path, counter=f"{server.api}/condition/")
    page = tab("?PROLIFIC_PID=a")
    first = list_of(page)
    page.evaluate("localStorage.clear()")
    page = tab("?PROLIFIC_PID=a")
    assert list_of(page) == first
    # With a visit and no id, the entry page stays open to ask.
    answer(tab("list1.html"))
    spread = Counter(tab("").evaluate("[...Array(3000).keys()].map(n => listByChance(`p${n}`))"))
    assert len(spread) == 3 and all(900 < count < 1100 for count in spread.values())


def test_from_prolific_to_the_database(study, server, tab, tmp_path):
    write_sending_pages(study, server, tmp_path, completion_code="C0DE")
    server.script = [(500, {"error": "DATA_PERSIST_ERROR"}), LOST]
    page = tab("?PROLIFIC_PID=person-one&STUDY_ID=x&SESSION_ID=y")
    answer(page, "Ines", "she", "her", "the pilot", "she")
    assert not page.is_visible("#code")
    page.click("#finish")
    page.wait_for_selector("#code")
    assert page.inner_text("#code") == "C0DE" and "were sent" in page.inner_text("#message")
    assert page.get_attribute("#leave", "href") == "https://app.prolific.com/submissions/complete?cc=C0DE"
    assert {request["experimentID"] for request in server.requests} == {"abc123"}
    assert "pilot" not in page.evaluate("JSON.stringify(localStorage)")

    again = tab("?PROLIFIC_PID=person-one")
    assert not again.is_visible("#anew") and again.is_visible("#code") and not again.is_visible("#finish")

    (tmp_path / "returned").mkdir()
    for name, content in server.files.items():
        assert "person-one" not in name
        (tmp_path / "returned" / name).write_text(content)
    (tmp_path / "returned/q.csv").write_text("ResponseId,PROLIFIC_PID,t1_1\nR_1,person-one,Ines\n")
    study.study.import_answers("s", tmp_path / "returned")
    assert rows(study, "SELECT count(*), count(DISTINCT participant) FROM study_submissions") == [(2, 1)]
    assert "person-one" not in str(rows(study, "FROM study_submissions"))
    assert len(column(study, "SELECT text FROM study_answers")) == 6


def test_only_a_confirmed_save_is_called_sent(study, server, tab, tmp_path):
    write_sending_pages(study, server, tmp_path, redirect=f"{server.pages}/done.html")
    (tmp_path / "done.html").write_text("Done")
    server.script = [
        (200, "<p>Log in to the wifi</p>"),
        (400, {"error": "FILE_EXISTS", "message": "Taken"}),
        (200, {"message": "No such route"}),
        (504, ""),
        (400, {"error": "SESSION_LIMIT_REACHED", "message": "Full"}),
        (202, {"error": None, "message": "Queued"}),
    ]
    page = tab("list1.html")
    answer(page, *["she"] * 5)
    page.click("#finish")
    page.wait_for_selector("#retry")
    assert len({request["filename"] for request in server.requests}) == 4
    assert "not been confirmed" in page.inner_text("#message") and not page.is_visible("#leave")
    assert saved(page, "#save") == json.loads(server.requests[0]["data"])

    page.reload()
    page.click("#resume")
    page.click("#retry")
    page.wait_for_selector("#message:has-text('SESSION_LIMIT_REACHED')")
    page.wait_for_selector("#retry")
    assert len(server.requests) == 5
    page.click("#retry")
    page.wait_for_url("**/done.html")


@pytest.mark.parametrize("link", ["?PROLIFIC_PID={{%PROLIFIC_PID%}}", "?participant=%SURVEY_CODE%"])
def test_two_people_on_one_browser(study, server, tab, tmp_path, link):
    study.study.page("s", tmp_path, counter=f"{server.api}/condition/")
    # A placeholder that was not filled in is nobody's id.
    first = tab(link)
    answer(first, "Ines", "she")
    first.fill("[name=age]", "34")

    code = code_of(first)

    second = tab(link)
    assert not second.is_visible("#resume") and not second.is_visible("[name=consent]")
    for guess in ("", "AAAAAA"):
        enter_code(second, guess)
        assert second.is_visible("#wrong-code")
    assert not tab("list1.html#continue").is_visible("form")
    second.click("#anew")
    assert list_of(second) == "list2" and not second.is_checked("[name=consent]")
    assert second.input_value("[name=age]") == "" and shown(second) == [""] * 5
    answer(second, *["her"] * 5)
    other = saved(second, "#finish")

    first.close()
    first = tab(link)
    enter_code(first, f" {code.lower()}")
    assert list_of(first) == "list1" and shown(settled(first)) == ["Ines", "she", "", "", ""]
    answer(first, *["Ines"] * 5)
    own = saved(first, "#finish")
    assert own[0]["participant"] != other[0]["participant"] and own[0]["age"] == "34"


def test_an_empty_visit_does_not_hide_a_persons_answers(study, tab, tmp_path):
    study.study.page("s", tmp_path)
    first, second = tab("list1.html?PROLIFIC_PID=P7"), tab("list1.html?PROLIFIC_PID=P7")
    answer(second)
    answer(first, "Ines", "she")
    second.reload()
    for page in (tab("index.html?PROLIFIC_PID=P7"), settled(second)):
        page.click("#resume")
        assert shown(page) == ["Ines", "she", "", "", ""]


def test_an_age_in_any_digits_is_a_number(empty_db, tab, tmp_path):
    add_study(empty_db, tmp_path / "s", text="___ flew.").study.page("s")
    page = tab("s/site/list1.html")
    answer(page, "Ines")
    for age, is_valid in (
        ("0", False),
        ("1", True),
        ("120", True),
        ("121", False),
        ("3.5", False),
        ("", True),
    ):
        page.fill("[name=age]", age)
        assert page.evaluate("form.elements.age.validity.valid") == is_valid
    page.locator("[name=age]").press_sequentially("\u0663\u0660")
    (tmp_path / "a.json").write_text(json.dumps(saved(page, "#finish")))
    empty_db.study.import_answers("s", tmp_path / "a.json")
    assert empty_db.sql("SELECT extra['age'] AS age FROM responses")["age"].tolist() == ["30"]


def test_tabs_share_one_persons_answers_and_keep_anothers_apart(study, tab, tmp_path):
    study.study.page("s", tmp_path)
    first = tab("list1.html")
    answer(first, "Ines")
    second, stranger = tab("list1.html"), tab("list1.html")
    enter_code(second, code_of(first))
    stranger.click("#anew")
    answer(stranger, "the pilot")
    first.locator(".gap").nth(1).fill("she")
    second.wait_for_function("gaps[1].value === 'she'")
    second.locator(".gap").nth(2).fill("her")
    first.wait_for_function("gaps[2].value === 'her'")
    assert shown(first) == shown(second) == ["Ines", "she", "her", "", ""]
    assert shown(stranger) == ["the pilot", "", "", "", ""]

    stranger.once("dialog", lambda dialog: dialog.dismiss())
    stranger.click("#clear")
    assert shown(stranger)[0] == "the pilot"
    stranger.once("dialog", lambda dialog: dialog.accept())
    with stranger.expect_navigation():
        stranger.click("#clear")
    assert settled(stranger).is_visible("#by-code") and not stranger.is_visible("#resume")

    first.once("dialog", lambda dialog: dialog.accept())
    with second.expect_navigation():
        first.click("#clear")
    assert shown(settled(second)) == [""] * 5 and not second.is_checked("[name=consent]")


def test_a_reload_goes_to_the_first_empty_gap_and_a_gap_grows(study, tab, tmp_path):
    study.study.page("s", tmp_path)
    page = tab("list1.html")
    answer(page, LONG, LONG * 4, "", "she")
    page.reload()
    page.click("#resume")
    assert page.evaluate("document.activeElement.name") == "t1_3"
    page.locator(".gap").nth(2).fill(LONG)
    fits = page.eval_on_selector_all(".gap", "gaps => gaps.map(gap => gap.scrollWidth <= gap.clientWidth)")
    assert shown(page)[0] == LONG and fits == [True, False, True, True, True]
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_redraw_leaves_a_half_filled_form_as_it_was(empty_db, tab, tmp_path):
    load(empty_db, tmp_path, PLAIN, PLAIN, PLAIN)
    design(empty_db, tmp_path / "s", texts=2, lists=2)
    empty_db.study.page("s")
    page = tab("s/site/list1.html?PROLIFIC_PID=a")
    answer(page, "Ines", "she")
    for tag, expected in (("t2", ["Ines", "she", ""]), ("t1_1", ["she", "", ""])):
        empty_db.study.redraw("s", tag)
        empty_db.study.page("s")
        page.reload()
        page.click("#resume")
        assert shown(page) == expected


def test_on_a_phone_a_missed_gap_is_in_sight_and_enter_skips_nothing(empty_db, tab, tmp_path):
    add_study(empty_db, tmp_path / "s", text=("___ flew far to the north. " + "It was cold. " * 40) * 5)
    helper = "She is a pilot who flies the northern route. " * 6
    (tmp_path / "s/topics.csv").write_text(f"document,subject,pronouns,helper\nd1,Ines,she,{helper}\n")
    empty_db.study.page("s")
    page = tab("s/site/list1.html")
    page.set_viewport_size({"width": 360, "height": 640})
    answer(page, "Ines", "she", " ", "she", "she")
    page.fill("[name=age]", "300")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.name") == "gender"
    page.click("#finish")
    assert page.evaluate("document.activeElement.name") == "age" and "whole number" in page.inner_text(
        ".problem"
    )
    page.fill("[name=age]", "")
    page.click("#finish")
    gap, about = page.locator("[name=t1_3]:focus").bounding_box(), page.locator(".about").bounding_box()
    assert about["y"] + about["height"] <= gap["y"] <= 640 - gap["height"]


def test_the_file_is_offered_while_a_server_hangs(study, server, tab, tmp_path):
    write_sending_pages(study, server, tmp_path)
    page = tab("list1.html")
    page.route("**/api/data/", lambda route: None)
    answer(page, *["she"] * 5)
    page.click("#finish")
    assert len(saved(page, "#save")) == 5 and "Sending" in page.inner_text("#message")


def test_a_translated_page_shows_no_word_of_its_own(empty_db, server, tab, tmp_path):
    add_study(empty_db, tmp_path / "s", text="___ طارت. ___ هبطت.")
    translate(tmp_path / "s")
    write_sending_pages(empty_db, server, tmp_path / "site", completion_code="7")
    server.script, seen = [(400, {})], []

    def look(page):
        labels = page.eval_on_selector_all("[aria-label]", "all => all.map(one => one.ariaLabel)")
        seen.extend([page.title(), page.inner_text("body"), *labels])
        assert page.evaluate("[document.documentElement.lang, document.dir]") == ["ar", "rtl"]

    page = tab("site/?participant=1")
    answer(page, "هي")
    page.select_option("[name=gender]", "female")
    page.click("#finish")
    look(page)
    page.reload()
    look(settled(page))
    page.click("#resume")
    answer(page, "هي", "هي")
    page.once("dialog", lambda dialog: (seen.append(dialog.message), dialog.dismiss()))
    page.click("#clear")
    for button, then in (("#finish", "#retry"), ("#retry", "#code")):
        page.click(button)
        page.wait_for_selector(then)
        look(page)
    assert set(re.findall("[A-Za-z]+", " ".join(seen))) == {"HTTP"} and len(seen) > 10
    assert json.loads(server.requests[0]["data"])[0]["gender"] == "female"


def test_datapipes_own_addresses(study, tmp_path):
    study.study.page("s", tmp_path, datapipe="abc123")
    entry = (tmp_path / "index.html").read_text()
    assert all(f'"https://pipe.jspsych.org/api/{path}/"' in entry for path in ("data", "condition"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"completion_code": "C0DE"}, "only after a server has confirmed"),
        ({"post_to": "http://example.invalid/data"}, "https://"),
        ({"datapipe": "abc", "redirect": "javascript:alert(1)"}, "https://"),
        ({"datapipe": ""}, "experiment's id"),
        ({"datapipe": "abc", "completion_code": "https://example.invalid/?cc=1"}, "--redirect"),
    ],
)
def test_a_route_that_cannot_work_writes_nothing(study, tmp_path, options, message):
    with pytest.raises(refvar.RefvarError, match=message):
        study.study.page("s", tmp_path, **options)
    assert list(tmp_path.iterdir()) == []


def test_a_sites_own_index_is_kept(study, tmp_path, caplog):
    (tmp_path / "index.html").write_text("My lab")
    assert [path.name for path in study.study.page("s", tmp_path)] == [
        "list1.html",
        "list2.html",
        "list3.html",
    ]
    assert (tmp_path / "earlier-files/index.html").read_text() == "My lab" and "earlier-files" in caplog.text


def test_an_id_that_has_finished_gets_no_other_list(study, tab, tmp_path):
    study.study.page("s", tmp_path)
    page = tab("list1.html?PROLIFIC_PID=a")
    answer(page, *["she"] * 5)
    saved(page, "#finish")
    again = tab("list2.html?PROLIFIC_PID=a")
    assert list_of(again) == "list1" and again.is_visible("#outcome")
    assert list_of(tab("list2.html?PROLIFIC_PID=b")) == "list2"


def test_back_does_not_show_the_last_persons_answers(study, browser, server, tmp_path):
    study.study.page("s", tmp_path)
    with browser.browser_type.launch(
        executable_path=shutil.which("chromium"), ignore_default_args=["--disable-back-forward-cache"]
    ) as caching:
        page = caching.new_page()
        page.goto(f"{server.pages}/list1.html")
        answer(page, "Ines")
        page.goto(f"{server.pages}/index.html")
        page.click("#anew")
        page.wait_for_selector("form:visible")
        page.evaluate("history.back()")
        page.wait_for_selector("#returning:visible", timeout=15_000)
        assert not page.is_visible("#resume") and shown(page) == [""] * 5

"""One report never destroys another, nor a file of the user's."""

import errno
from pathlib import Path

import pandas as pd
import pytest

import refvar
from helpers import simulated_mentions
from refvar.files.folders import MANIFEST, write_set

REPRODUCTION = {"report.html": b"papers", "tables/sources.csv": b"five", "figures/2022.svg": b"zipf"}
REPORT = {"report.html": b"mine", "tables/sources.csv": b"one", "figures/shares.svg": b"bars"}


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def under(name, files):
    return {f"{name}/{path}": content for path, content in files.items()}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def test_each_kind_keeps_the_other_whole_and_only_once(tmp_path, caplog):
    for _ in range(2):
        write_set(tmp_path, "reproduction in report.html", REPRODUCTION)
        write_set(tmp_path, "report in report.html", REPORT)
    assert held(tmp_path) == (
        REPORT | under("earlier-reproduction", REPRODUCTION) | under("earlier-report", REPORT)
    )
    assert f"in {tmp_path / 'earlier-reproduction'}." in caplog.messages[0]


def test_a_kept_report_is_not_replaced_by_a_later_one(tmp_path):
    second = REPRODUCTION | {"report.html": b"another seed"}
    for files in (REPRODUCTION, second):
        write_set(tmp_path, "reproduction in report.html", files)
        write_set(tmp_path, "report in report.html", REPORT)
    assert held(tmp_path / "earlier-reproduction") == REPRODUCTION
    assert held(tmp_path / "earlier-reproduction-2") == second


def test_the_same_kind_replaces_all_of_its_own_files_and_no_others(tmp_path, caplog):
    write_set(tmp_path, "report in report.html", REPRODUCTION)
    put(tmp_path, {"figures/photo.svg": b"user's"})
    write_set(tmp_path, "report in report.html", REPORT)
    assert held(tmp_path) == REPORT | {"figures/photo.svg": b"user's"} and not caplog.messages


@pytest.mark.parametrize("edited", REPRODUCTION)
def test_an_edited_report_is_kept(tmp_path, edited):
    write_set(tmp_path, "report in report.html", REPRODUCTION)
    put(tmp_path, {edited: b"edited"})
    write_set(tmp_path, "report in report.html", REPORT)
    assert held(tmp_path) == REPORT | under("earlier-report", REPRODUCTION | {edited: b"edited"})


@pytest.mark.parametrize("index", [None, b"[1]", b'{"report in report.html": 3}', b"\xff"])
def test_a_users_own_files_are_kept(tmp_path, index):
    put(
        tmp_path,
        {"report.html": b"notes", "tables/sources.csv": b"data"} | ({MANIFEST: index} if index else {}),
    )
    write_set(tmp_path, "report in report.html", REPORT)
    assert held(tmp_path) == REPORT | {
        "earlier-files/report.html": b"notes",
        "earlier-files/tables/sources.csv": b"data",
    }


def test_a_page_with_another_name_stays_and_is_copied_with_its_figures(tmp_path):
    first, second = ({f"{name}.md": b"![](figures/a.svg)", "figures/a.svg": name.encode()} for name in "xy")
    write_set(tmp_path, "template t.md in x.md", first)
    write_set(tmp_path, "template t.md in y.md", second)
    assert held(tmp_path) == first | second | under("earlier-template-t-md", first)


def test_a_full_disk_leaves_the_earlier_report_in_place(tmp_path, monkeypatch):
    write_set(tmp_path, "reproduction in report.html", REPRODUCTION)
    write = Path.write_bytes

    def until_full(path, content):
        if content == b"bars":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", until_full)
    with pytest.raises(refvar.RefvarError, match="No space left"):
        write_set(tmp_path, "report in report.html", REPORT)
    assert held(tmp_path) == REPRODUCTION


def test_two_templates_are_two_kinds_and_an_included_one_is_an_input(empty_db, tmp_path):
    put(tmp_path, {"a.md": b"A", "b.md": b"B", "c.md": b'{% include "a.md" %}'})
    empty_db.load(pd.DataFrame({"form": ["name"]}), "mine")
    for template in ("a.md", "b.md", "b.md"):
        empty_db.report(template=tmp_path / template, out=tmp_path / "out")
    assert held(tmp_path / "out") == {"report.md": b"B", "earlier-template-a-md/report.md": b"A"}
    with pytest.raises(refvar.RefvarError, match="also an input"):
        empty_db.report(template=tmp_path / "c.md", output=tmp_path / "a.md")


def test_a_report_never_replaces_the_database(tmp_path):
    with refvar.connect(tmp_path / "report.html") as database:
        database.load(pd.DataFrame({"form": ["name"]}), "mine")
        with pytest.raises(refvar.RefvarError, match="holds a database"):
            database.report(out=tmp_path)
        assert len(database.sql("FROM sources")) == 1


def test_a_manifest_reaches_nothing_outside_its_folder(tmp_path):
    write_set(tmp_path, "report", {"mine.txt": b"mine"})
    put(
        tmp_path, {f"out/{MANIFEST}": (tmp_path / MANIFEST).read_bytes().replace(b"mine.txt", b"../mine.txt")}
    )
    write_set(tmp_path / "out", "report", REPORT)
    assert (tmp_path / "mine.txt").exists()


def test_a_second_regression_leaves_no_script_of_the_first(empty_db, tmp_path, without_drawing):
    empty_db.load(simulated_mentions(), "mine")
    empty_db.explain("mine", "pronoun ~ animacy", out=tmp_path, glmer=tmp_path)
    assert {"explain.html", "explain.R", "explain_rows.csv"} <= held(tmp_path).keys()
    empty_db.explain("mine", "pronoun ~ distance", out=tmp_path)
    assert not [name for name in held(tmp_path) if name.endswith((".R", "rows.csv")) or "animacy" in name]
    empty_db.explain("mine", "pronoun ~ animacy", glmer=tmp_path)
    assert b"pronoun ~ animacy" in held(tmp_path)["explain.html"] and "explain.R" in held(tmp_path)

"""A study's folder follows its project, and a drop loses no answers."""

import gzip
import shutil

import duckdb
import pytest

import refvar
from helpers import ROOT, column, rows, value
from llm_server import LlmServer

RESPONSES = "SELECT * FROM responses WHERE source = ? ORDER BY slot, participant"
RAW = ("study_sources", "study_submissions", "study_answers", "study_replies")
BACKUP = ROOT / "tests/db/released/pilot_human.backup"
BATCH = "AssignmentId,WorkerId,AssignmentStatus,Answer.t1_1,Answer.t1_2,Answer.age\n"


def released_project(folder, study_folder):
    """The first release's file, with the study `pilot`, whose folder has a whole path as that release stored it."""
    folder.mkdir()
    released = ROOT / "tests/db/released/format_5_study.duckdb.gz"
    (folder / "refvar.duckdb").write_bytes(gzip.decompress(released.read_bytes()))
    with duckdb.connect(folder / "refvar.duckdb") as bare:
        bare.execute("UPDATE study_records SET folder = ?", [str(study_folder)])
    return folder / "refvar.duckdb"


@pytest.fixture(scope="module")
def migrated_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated") / "first"
    with refvar.connect(released_project(folder, folder / "gone")) as database:
        database.study.folder("pilot", folder / "pilot")
    return folder


@pytest.fixture
def project(migrated_project, tmp_path):
    with refvar.connect(shutil.copytree(migrated_project, tmp_path / "first") / "refvar.duckdb") as database:
        yield database


@pytest.mark.parametrize(
    ("folder", "stored"), [("one/studies/pilot", "studies/pilot"), ("one", "."), ("one more/pilot", None)]
)
def test_the_migration_makes_a_folder_in_the_project_relative(tmp_path, folder, stored):
    with refvar.connect(released_project(tmp_path / "one", tmp_path / folder)) as database:
        assert value(database, "SELECT folder FROM study_records") == (stored or str(tmp_path / folder))
        assert database.study.folder("pilot") == tmp_path / folder


def test_a_copied_project_uses_its_own_files(project, tmp_path):
    project.close()
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    (tmp_path / "copy/pilot/consent.txt").write_text("The copy's own consent")
    with refvar.connect(tmp_path / "copy/refvar.duckdb") as copy:
        copy.study.page("pilot")
    assert "own consent" in (tmp_path / "copy/pilot/site/list1.html").read_text()
    assert not list((tmp_path / "first").rglob("*.html"))


def test_a_project_copied_before_the_migration_asks_which_folder(project, tmp_path, cli):
    path = released_project(tmp_path / "copy", tmp_path / "first/pilot")
    shutil.copytree(tmp_path / "first/pilot", tmp_path / "copy/pilot")
    code, _, error = cli("study", "page", "pilot", "--db", path)
    assert code == 1 and "as if it had been copied" in error
    assert cli("study", "folder", "pilot", "copy/pilot", "--db", path)[1] == f"{tmp_path / 'copy/pilot'}\n"
    assert cli("study", "page", "pilot", "--db", path)[0] == 0
    assert not list((tmp_path / "first").rglob("*.html"))


def test_a_study_is_not_pointed_at_another_studys_files(project, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/topics.csv").write_text("document,subject,pronouns,helper\nelse,Bo,,\n")
    with pytest.raises(refvar.InputError, match="is no text of pilot"):
        project.study.folder("pilot", tmp_path / "other")
    assert project.study.folder("pilot") == tmp_path / "first/pilot"


def test_dropped_answers_and_replies_come_back_whole(project, tmp_path, caplog):
    with LlmServer(lambda _: "REF_1_1: Ines\nREF_1_2: =she") as server:
        (tmp_path / "own.txt").write_text("Its own prompt")
        project.study.ask("pilot", "m", base_url=server.url, repetitions=2, prompt=tmp_path / "own.txt")
    assert "Its own prompt" in value(project, "SELECT instructions FROM source_records WHERE kind = 'llm'")

    def held():
        return [rows(project, f"FROM {table} ORDER BY ALL") for table in RAW] + [
            rows(project, RESPONSES, [source]) for source in ("pilot_human", "pilot_llm")
        ]

    before = held()
    project.drop("pilot_human", "pilot_llm")
    assert all(before) and not any(held()[-2:]) and "--erase" in caplog.text
    for source in ("pilot_human", "pilot_llm"):
        project.study.import_answers("pilot", source=source)
    assert held() == before


def test_a_backup_of_the_last_release_imports_whole_and_once(project):
    answers = "SELECT slot, participant, text FROM responses WHERE source = 'pilot_human' ORDER BY ALL"
    before = rows(project, answers)
    project.drop("pilot_human", erase=True)
    for _ in range(2):
        summary = project.study.import_answers("pilot", [BACKUP, BACKUP.with_stem("pilot_llm")])
        assert summary["answers"].tolist() == [9, 4] and rows(project, answers) == before
        assert value(project, "SELECT count(*) FROM study_replies") == 2


def test_a_backup_does_not_undo_a_later_rejection(project, tmp_path):
    project.drop("pilot_human", erase=True)
    (tmp_path / "later.csv").write_text(BATCH + "a0,w0,Rejected,Ines,She,\n")
    project.study.import_answers("pilot", tmp_path / "later.csv")
    project.study.import_answers("pilot", BACKUP)
    assert rows(project, "SELECT count(*), count(excluded) FROM study_submissions") == [(3, 1)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:100], "is damaged"),
        (lambda text: text.replace('"design": "d', '"design": "e').replace("___", "_"), "other texts"),
        (lambda text: text.replace('"study": "pilot"', '"study": "main"'), "is from the study main"),
    ],
)
def test_a_damaged_or_foreign_backup_is_refused(project, tmp_path, change, message):
    (path := tmp_path / "changed.backup").write_text(change(BACKUP.read_text()))
    with pytest.raises(refvar.InputError, match=message):
        project.study.import_answers("pilot", path)


def test_a_study_outlasts_its_corpus_and_the_drop_names_it(project, tmp_path, caplog):
    project.drop("story", "pilot_human", erase=True)
    assert "The study pilot was designed on story" in caplog.text
    (tmp_path / "batch.csv").write_text(BATCH + "a7,w7,Approved,Ines,She,30\n")
    project.study.import_answers("pilot", tmp_path / "batch.csv")
    assert len(rows(project, RESPONSES, ["pilot_human"])) == 2


def test_dropped_answers_are_in_no_export_and_erased_ones_not_in_the_file(project, tmp_path):
    (tmp_path / "batch.csv").write_text(BATCH + "a7,w7,Approved,ZQXJ,She,30\n")
    project.study.import_answers("pilot", tmp_path / "batch.csv", source="more")
    project.sql("CREATE VIEW mine AS SELECT count(*) FROM responses")
    project.drop("more")
    exported = project.export(tmp_path / "out").set_index("table")["rows"]
    assert (exported["study_answers"], exported["study_submissions"]) == (9, 3)
    assert b"ZQXJ" in project._session.path.read_bytes()
    views = project.views("mentions")
    project.drop("more", erase=True)
    assert b"ZQXJ" not in project._session.path.read_bytes()
    assert value(project, "FROM mine") == 9 and project.views("mentions").equals(views)


def test_a_file_that_another_connection_has_open_is_not_replaced(project, caplog):
    with duckdb.connect(project._session.path) as own:
        project.drop("pilot_human", erase=True)
        own.execute("CREATE TABLE notes AS SELECT 5")
    assert value(project, "FROM notes") == 5 and "could not be rewritten" in caplog.text


def key_of(path):
    with duckdb.connect(path, read_only=True) as bare:
        return bare.sql("SELECT pseudonym_key FROM study_records").fetchall()[0][0]


@pytest.mark.parametrize("release", ["format_5_study", "format_10_study"])
def test_an_upgrade_moves_the_key_to_the_folder_and_keeps_the_pseudonyms(migrated_project, tmp_path, release):
    path = tmp_path / "refvar.duckdb"
    path.write_bytes(gzip.decompress((ROOT / f"tests/db/released/{release}.duckdb.gz").read_bytes()))
    with duckdb.connect(path) as bare:
        bare.execute("UPDATE study_records SET folder = ?", [str(tmp_path / "pilot")])
    (tmp_path / "pilot").mkdir()
    for name in ("topics.csv", "consent.txt", "instructions.txt", "prompt.txt"):
        shutil.copy(migrated_project / "pilot" / name, tmp_path / "pilot")
    key, key_file = key_of(path), tmp_path / "pilot/pseudonyms.key"
    with refvar.connect(path, read_only=True) as reader:
        before = rows(reader, RESPONSES, ["pilot_human"])
    assert key.encode() in path.read_bytes() and not key_file.exists()
    with refvar.connect(path) as database:
        assert rows(database, RESPONSES, ["pilot_human"]) == before
    assert key.encode() not in path.read_bytes() and key_file.read_text().strip() == key
    assert key_file.stat().st_mode & 0o077 == 0
    (tmp_path / "again.csv").write_text(BATCH + "new,w0,Approved,Ines,She,\n")
    with refvar.connect(path) as database:
        people = "SELECT count(DISTINCT participant) FROM study_submissions WHERE source = 'pilot_human'"
        known = value(database, people)
        database.study.import_answers("pilot", tmp_path / "again.csv")
        assert value(database, people) == known


def test_a_key_without_a_folder_waits_in_the_database_for_one(tmp_path, caplog):
    path = released_project(tmp_path / "one", tmp_path / "gone")
    key = key_of(path)
    with refvar.connect(path) as database:
        database.sql("FROM sources")
        assert "still in the database" in caplog.text and key_of(path) == key
        database.study.folder("pilot", tmp_path / "found")
    assert key.encode() not in path.read_bytes() and key in (tmp_path / "found/pseudonyms.key").read_text()


@pytest.mark.parametrize("other", [None, "another key"])
def test_without_its_key_an_import_stops(project, tmp_path, other):
    key_file = tmp_path / "first/pilot/pseudonyms.key"
    key = key_file.read_text()
    key_file.write_text(other) if other else key_file.unlink()
    (tmp_path / "batch.csv").write_text(BATCH + "a7,w7,Approved,Ines,She,30\n")
    with pytest.raises(refvar.RefvarError, match="counted twice"):
        project.study.import_answers("pilot", tmp_path / "batch.csv")
    key_file.write_text(key)
    assert project.study.import_answers("pilot", tmp_path / "batch.csv")["submissions"].sum() == 4


def test_starting_again_takes_a_waiting_key_out_of_the_file(project, tmp_path):
    path, folder = tmp_path / "first/refvar.duckdb", tmp_path / "first/pilot"
    key = (folder / "pseudonyms.key").read_text().strip()
    corpus = value(project, "SELECT corpus FROM study_records")
    for source in column(project, "SELECT source FROM study_sources"):
        project.drop(source, erase=True)
    project.sql("UPDATE study_records SET pseudonym_key = ?", [key])
    project.close()
    shutil.rmtree(folder)
    assert key.encode() in path.read_bytes()
    project.study.design(
        "pilot", corpus, referents={"human": 1}, lists=1, min_gaps=1, allow_warnings=True, replace=True
    )
    project.close()
    assert key.encode() not in path.read_bytes()


def test_the_key_never_goes_beside_the_pages(project):
    site = project.study.page("pilot")[0].parent
    before = set(site.iterdir())
    with pytest.raises(refvar.RefvarError, match="may be public"):
        project.study.folder("pilot", site)
    assert set(site.iterdir()) == before

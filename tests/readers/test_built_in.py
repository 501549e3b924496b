import shutil

import pytest

import refvar
from helpers import column, rows, value
from refvar import resources
from refvar.readers.built_in import write_tallies


@pytest.fixture
def data_copy(shared_data, tmp_path):
    for name in ("wsj-variation", "vareg"):
        shutil.copytree(shared_data / name, tmp_path / "data" / name, copy_function=shutil.copyfile)
    return tmp_path / "data"


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


def test_the_bundled_tallies_equal_a_fresh_load(full_db, db, tmp_path):
    write_tallies(full_db._session.keep_open(), tmp_path)
    for bundled in (resources.DATA / "tallies").iterdir():
        assert (tmp_path / bundled.name).read_text() == bundled.read_text()
    fingerprints = "SELECT source, fingerprint FROM source_records ORDER BY 1"
    assert rows(full_db, fingerprints) == rows(db, fingerprints)


def test_every_slot_has_its_gap(full_db):
    assert value(full_db, "SELECT count(*) FROM slots WHERE context IS NULL OR referent IS NULL") == 0
    gaps = """SELECT DISTINCT substring(t.text, start_char + 1, end_char - start_char)
        FROM slot_records JOIN gapped_text_records AS t USING (source, document) WHERE start_char IS NOT NULL"""
    assert column(full_db, gaps) == ["___"]


def test_init_without_data_keeps_matching_full_data(full_db):
    assert set(full_db.init()["origin"]) == {"full"}


def test_changed_data_changes_counts_until_the_tallies_return(db, data_copy):
    edit(data_copy / "wsj-variation/human_ref_feat.tsv", "\tname\tno_modification", "\tunacceptable\tNA")
    kept = "SELECT kept FROM sources WHERE source = 'wsj_human'"
    db.init(data_copy)
    assert value(db, kept) == 7568
    db.init()
    assert value(db, kept) == 7569


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "wsj-variation/wsj_features.tsv",
            "np-subj",
            "np-sbj",
            r"wsj_features.tsv:2: unknown grammatical_role",
        ),
        ("wsj-variation/stimuli.tsv", "\tsame_sent", "", r"stimuli.tsv:3: 8 fields"),
        (
            "wsj-variation/gpt_ref_feat.tsv",
            "\tpron\tyes",
            "\tpron\tmaybe",
            r"gpt_ref_feat.tsv:4: unknown correct",
        ),
        ("vareg/list4/wiki3.xml", "</TITLE>", "", r"wiki3.xml:\d+: broken XML"),
    ],
)
def test_a_broken_file_is_located_and_nothing_changes(db, data_copy, file, old, new, message):
    edit(data_copy / file, old, new)
    with pytest.raises(refvar.InputError, match=message):
        db.init(data_copy)
    assert column(db, "SELECT origin FROM sources") == ["tallies"] * 5

import csv
import functools
import hashlib
import http.server
import threading

import pytest

from refvar.readers import fetching


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    served = tmp_path / "served" / "owner/repository/commit"
    served.mkdir(parents=True)
    (served / "a.xml").write_text("<TEXT/>")
    manifest = tmp_path / "manifest.csv"
    digest = hashlib.sha256(b"<TEXT/>").hexdigest()
    manifest.write_text(f"path,remote,sha256\nvareg/list1/a.xml,owner/repository/commit/a.xml,{digest}\n")
    monkeypatch.setattr(fetching, "MANIFEST", manifest)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("REFVAR_MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield served / "a.xml"
        server.shutdown()


def test_a_file_is_downloaded_once(cli, mirror, tmp_path):
    assert cli("fetch", "papers")[0] == 0
    mirror.unlink()
    assert cli("fetch", "vareg")[:2] == (0, "refvar-data\n")
    assert (tmp_path / "refvar-data/vareg/list1/a.xml").read_text() == "<TEXT/>"


@pytest.mark.parametrize(("content", "message"), [("other", "pinned checksum"), (None, "404")])
def test_a_wrong_or_missing_download_leaves_no_file(cli, mirror, tmp_path, content, message):
    mirror.write_text(content) if content else mirror.unlink()
    code, _, error = cli("fetch", "vareg")
    assert code == 1 and message in error
    assert not [path for path in (tmp_path / "refvar-data").rglob("*") if path.is_file()]


def test_an_edited_file_is_not_overwritten(cli, mirror, tmp_path):
    cli("fetch", "vareg")
    (tmp_path / "refvar-data/vareg/list1/a.xml").write_text("mine")
    assert "differs from the published" in cli("fetch", "vareg")[2]
    assert (tmp_path / "refvar-data/vareg/list1/a.xml").read_text() == "mine"


def test_the_manifest_matches_the_public_files(shared_data):
    listed = list(csv.DictReader(fetching.MANIFEST.read_text().splitlines()))
    differing = [
        r["path"]
        for r in listed
        if hashlib.sha256((shared_data / r["path"]).read_bytes()).hexdigest() != r["sha256"]
    ]
    assert len(listed) == 55 + 36 + 108 + 18 + 6
    # The test copy of this file has pseudonyms in place of worker ids.
    assert set(differing) <= {"wsj-variation/human_ref_feat.tsv"}

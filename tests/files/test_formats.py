import csv
import io
import json

import pytest

from refvar import RefvarError
from refvar.files.formats import Table


def cell(text):
    return Table(["a"], [[text]])


@pytest.mark.parametrize("text", ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_a_formula_stays_text_in_csv_and_exact_in_json(text):
    assert list(csv.reader(io.StringIO(cell(text).csv())))[1] == [f"'{text}"]
    assert json.loads(cell(text).json()) == [{"a": text}]


@pytest.mark.parametrize("text", ["-", "-1.5", "0020", 'a "b", c', "a\r=b"])
def test_other_text_is_unchanged_in_csv(text):
    assert list(csv.reader(io.StringIO(cell(text).csv(), newline="")))[1:] == [[text]]


def test_markup_stays_text():
    assert "&lt;b&gt;" in cell("<b>").html()
    assert r"\textbackslash{}input\{a\_b\} 5\%" in cell(r"\input{a_b} 5%").latex()
    assert r"| a\|b \<i\> \_c\_ first_mention |" in cell("a|b <i> _c_ first_mention").markdown()
    assert "\x1b" not in cell("\x1b[2J").text()


def test_json_has_no_nan_and_loses_no_column():
    assert json.loads(cell(float("nan")).json()) == [{"a": None}]
    with pytest.raises(RefvarError, match="Two columns"):
        Table(["a", "a"], [[1, 2]]).json()


def test_text_columns_line_up_under_wide_characters_and_ids_stay_text():
    lines = Table(["word", "id"], [["他们", "0020"], ["they", "1e5"]]).text().splitlines()
    assert lines[2:] == ["他们    0020", "they    1e5"]

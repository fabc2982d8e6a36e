import datetime

import openpyxl
import pytest

import crosslu as cl
from crosslu.utils.spreadsheets import read_workbook, write_workbook
from crosslu.utils.tables import read_table

ROWS = [{"en": 'say "hi"; go', "es": "di, hola"}, {"en": "two\nlines", "es": ""}]


def read(path):
    return [row for _, row in read_table(path, lambda n: len({"EN", "es"} & {*n}), "en and es")]


@pytest.mark.parametrize("delimiter", ",;|\t")
def test_any_delimiter_below_a_title(tmp_path, delimiter):
    text = 'Terms, v2\n\nEN~"es"\n"say ""hi""; go"~"di, hola"\n~\n"two\nlines"\n'
    (tmp_path / "t").write_text(text.replace("~", delimiter))
    assert read(tmp_path / "t") == ROWS


def test_a_workbook_is_a_table(tmp_path):
    (tmp_path / "t").write_bytes(write_workbook([["Terms"], ["EN", "es"], *map(dict.values, ROWS)]))
    assert read(tmp_path / "t") == ROWS
    assert cl.TableTranslator(tmp_path / "t").translate(["di, hola"], "es", "en") == [ROWS[0]["en"]]


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = ["=1+1", "#N/A", "007", "a\x01b", "_x0041_", "1/2"]
    (tmp_path / "t.xlsx").write_bytes(write_workbook([texts]))
    assert read_workbook(tmp_path / "t.xlsx") == {"utterances": [texts]}
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "t.xlsx").active[1]} == {
        "s"
    }


def test_merged_cells_numbers_and_hidden_sheets(tmp_path):
    book = openpyxl.Workbook()
    for row in ["a", 7], [None, datetime.time(7, 30)], [None, 2.5]:
        book.active.append(row)
    book.active.merge_cells("A1:A2")
    book.create_sheet("old").sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    assert read_workbook(tmp_path / "t.xlsx") == {"Sheet": [["a", "7"], ["a", "7:30"], ["", "2.5"]]}
    (tmp_path / "t.xlsx").write_text("a,b")
    with pytest.raises(cl.InputError, match="as a workbook"):
        read_workbook(tmp_path / "t.xlsx")

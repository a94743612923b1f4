import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shortlist.competition.errors import InputError
from shortlist.competition.reading import delimited, files
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import open_table
from shortlist.competition.reading.frames import FrameTable
from shortlist.competition.table_specs import FileFormat

CLEAN = "id,name\n007,投資理財基礎課\n7,平面設計入門\n12e3,日常英文會話\nNA,看懂財務報表\n"
CELLS = [row.split(",") for row in CLEAN.splitlines()[1:]]


def cells(table):
    columns = table.read(["id", "name"])
    return [
        list(row)
        for row in zip(columns["id"].cells, columns["name"].lists_as_text().cells, strict=True)
    ]


@pytest.fixture
def table(tmp_path):
    def write(content, name="t.csv", **layout):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(DataFile.at(tmp_path / name), FileFormat(**layout), ["id", "name"])

    return write


FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "double colons": CLEAN.replace(",", "::"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "header case": CLEAN.replace("id,name", "ID,Name"),
    "stray spaces": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,\n  \n"),
    "titles": "Courses, all of them, 2021\nExported,today\n\n" + CLEAN,
    "extra column": CLEAN.replace("\n", ",x\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_what_a_spreadsheet_does_changes_no_cell(table, form):
    assert cells(table(FORMS[form])) == CELLS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "big5"])
def test_a_file_longer_than_its_sample_and_a_block_is_read_whole(table, monkeypatch, encoding):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 1024)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    named = None if encoding in ("utf-8", "utf-16") else encoding
    assert cells(table((CLEAN + CLEAN[8:] * 99).encode(encoding), encoding=named)) == CELLS * 100


@pytest.mark.slow
@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
@given(names=st.lists(st.text('a," \n課', max_size=8), max_size=8), block=st.integers(1, 20))
def test_a_block_may_end_anywhere(table, monkeypatch, names, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    csv.writer(text := io.StringIO()).writerows([["id", "name"], *enumerate(names)])
    expected = [[str(number), name.strip()] for number, name in enumerate(names)]
    assert cells(table(text.getvalue() + 'x,12" mug\n')) == [*expected, ["x", '12" mug']]


def test_a_quote_left_open_late_in_a_file_swallows_no_rows(table, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 1024)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    with pytest.raises(InputError, match="row 502: a quote mark opens"):
        cells(table("id,name\n" + "1,a\n" * 500 + '2,"b\n' + "3,c\n" * 500))


def test_two_stray_quotes_late_in_a_file_swallow_no_rows(table, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 1024)
    with pytest.raises(InputError, match="row 502: a quote mark opens"):
        cells(table("id,name\n" + "1,a\n" * 500 + '2,"b\n3,c\n4,"d\n'))


def test_a_space_may_follow_a_quoted_cell(table):
    assert cells(table('id,name\n"1" ,"a, b" \n')) == [["1", "a, b"]]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_column_can_be_asked_for_in_two_spellings_or_none_at_all(table, name):
    frame = pd.DataFrame(CELLS, columns=["id", "name"])
    read = table(CLEAN if name == "t.csv" else frame.to_parquet(), name).read
    assert read(["name", "id", "ID"])["ID"].cells.tolist() == ["007", "7", "12e3", "NA"]
    assert len(read([])) == 0


def test_valid_utf8_is_never_taken_for_another_encoding(table):
    assert cells(table("id,name\n1,Tië Sîvâ-Leçtäbä\n")) == [["1", "Tië Sîvâ-Leçtäbä"]]


def test_gzip_parquet_and_frames_read_alike(table):
    frame = pd.DataFrame(CELLS, columns=["id", "name"])
    assert cells(table(gzip.compress(CLEAN.encode()), "t.csv.gz")) == CELLS
    assert cells(table(frame.to_parquet(), "t.parquet")) == CELLS
    assert cells(FrameTable("t", frame.set_index("id"))) == CELLS


def test_typed_cells_become_the_text_a_file_would_hold():
    frame = pd.DataFrame({"id": [51.0, 1e12, None], "name": [["a", "b"], [], ["c"]]})
    expected = [["51", "a b"], ["1000000000000", ""], ["", "c"]]
    assert cells(FrameTable("t", frame)) == expected


def test_a_file_without_a_header_is_described_by_columns(table):
    content = "1|Misérables, Les|0\n2|Toy Story|1\n".encode("latin-1")
    read = table(content, "u.item", columns=["id", "name", "x"], encoding="latin-1")
    assert cells(read) == [["1", "Misérables, Les"], ["2", "Toy Story"]]


@pytest.mark.parametrize("names", [['"Big', "plain", '12"'], ['"Big" mug', "a", "b"], ['"', "a"]])
def test_stray_quote_marks_in_a_tsv_are_text(table, names):
    content = "id\tname\n" + "".join(f"1\t{name}\n" for name in names)
    assert cells(table(content)) == [["1", name] for name in names]


@pytest.mark.parametrize("mark", ",\t")
def test_quoted_cells_keep_their_line_breaks_and_quotes(table, mark):
    assert cells(table(f'id{mark}name\n1{mark}"a\n""b"""\n')) == [["1", 'a\n"b"']]


def test_rows_are_numbered_as_in_a_spreadsheet(table):
    read = table('Title\n\nid,name\n1,"a\nb"\n  \n\n2,c\n')
    assert read.read(["id"])["id"].rows.tolist() == [4, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv: is empty"),
        ("id,nmae\n1,a\n", "no column 'name', only id, nmae"),
        ("id,name,name\n1,a,b\n", "two columns named 'name'"),
        ("id,name\n1,a\n\n2,b,c\n", "t.csv, row 4: has 3 cells"),
        ('id,name\n1,a\n2,"b\n3,c\n', "t.csv, row 3: a quote mark"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(table, content, message):
    with pytest.raises(InputError, match=message):
        cells(table(content))


@pytest.mark.parametrize(
    ("name", "encoding", "row"),
    [
        ("投資", "big5", 3),
        ("投资", "gb18030", 3),
        ("りんご", "shift_jis", 3),
        ("чай", "cp1251", 3),
        ("café", "cp1252", 3),
        ("tea", "utf-16-le", 1),
    ],
)
def test_another_encoding_is_never_guessed_but_can_be_named(table, name, encoding, row):
    content = f'id,name\n1,"a\nb"\n2,{name}\n'.encode(encoding)
    with pytest.raises(InputError, match=f"row {row}: isn't text in UTF-8.*`encoding`.*--encoding"):
        cells(table(content))
    assert cells(table(content, encoding=encoding))[1] == ["2", name]


def test_one_bad_byte_far_into_a_file_is_refused_by_its_row(table, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 1024)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    with pytest.raises(InputError, match="row 502: isn't text in UTF-8"):
        cells(table(("id,name\n" + "1,é\n" * 500).encode() + b"2,\xe9\n3,c\n"))


def test_a_gzip_that_is_cut_short_or_too_large_is_refused(table, monkeypatch):
    packed = gzip.compress(CLEAN.encode())
    with pytest.raises(InputError, match="can't be unpacked"):
        table(packed[:-12], "t.csv.gz")
    monkeypatch.setattr(files, "MAX_UNPACKED", 20)
    with pytest.raises(InputError, match="more than the limit"):
        cells(table(packed, "t.csv.gz"))

import csv
import gzip
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from clutrr_lib.data.formats import files
from clutrr_lib.data.formats.tables import as_text, read_table
from clutrr_lib.errors import ClutrrError

CLEAN = 'id,text\n1,"Zoë, José"\n2,"two\nlines"\n'
ROWS = [{"id": "1", "text": "Zoë, José"}, {"id": "2", "text": "two\nlines"}]
JSONL = '{"id": 1, "text": "Zoë, José"}\n\n{"ID": 2.0, "text": "two\\nlines", "note": null}\n'


def read(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row for _, row in read_table(path, ("id", "text"))]


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "bom before a quote": CLEAN.replace("id", '"id"').encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "no-break space": CLEAN.replace(" ", "\xa0"),
    "semicolons": 'sep=;\nid;text\n1;Zoë, José\n2;"two\nlines"',
    "tabs": 'id\ttext\n1\tZoë, José\n2\t"two\nlines"\n',
    "title": "My puzzles; first draft,\n\n" + CLEAN,
    "header case and padding": ' ID , Text\n1 , "Zoë, José"\n2,"two\nlines"\n',
    "blank rows and columns": 'id,text,,\n,,,\n1,"Zoë, José",,\n\n2,"two\nlines"\n\n',
    "index first": 'Unnamed: 0,id,text\n0,1,"Zoë, José"\n1,2,"two\nlines"\n',
    "index last": 'id,text,\n1,"Zoë, José",0\n2,"two\nlines",1\n',
    "joined files": CLEAN.replace("\n2,", "\n\ufeffid,text\n2,"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "jsonl": JSONL,
    "json array": '[\n{"id": 1, "text": "Zoë, José"},\n{"id": 2, "text": "two\\nlines"}\n]',
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_reads_the_same(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == ROWS


def test_a_guessed_encoding_is_announced(tmp_path):
    with pytest.warns(UserWarning, match="Windows-1252"):
        assert read(tmp_path, CLEAN.encode("cp1252")) == ROWS


def test_a_full_row_above_the_header_is_announced(tmp_path):
    with pytest.warns(UserWarning, match="Line 1"):
        assert read(tmp_path, "1,a,b\nid,text,more\n2,c,\n") == [{"id": "2", "text": "c"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column 'id' or 'text'"),
        ("id,txt\n1,a\n", "no column 'text'. The fields found are: 'id', 'txt'"),
        ("id,text,Text\n1,a,b\n", "line 1: two columns"),
        (CLEAN + "3,a,b\n", "line 5: 3 cells under 2"),
        ("id,text,\n3,a,b\n", "line 2: 3 cells under 2"),
        ("title\n" + CLEAN + "3\n", "line 6: 1 cells under 2"),
        (CLEAN + '3,"open\n4,a\n', "line 5: a quotation mark"),
        (CLEAN.encode("utf-16-le"), "not a text file. Save it in UTF-8"),
        (CLEAN.encode("utf-16")[:-1], "not a text file"),
        (b"PK\3\4\0\0", "not a text file"),
        (JSONL + '{"id": 3,\n', "line 4: not valid JSON"),
        (JSONL + '{"id": 3}\n', "line 4: no field 'text'"),
        (JSONL + "[3]\n", "line 4: expected a JSON object"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_broken_file_is_named_with_line_and_cause(tmp_path, content, message):
    with pytest.raises(ClutrrError, match=f"table.csv: .*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize(("limit", "message"), [("MAX_ROWS", "2 rows"), ("MAX_UNPACKED_BYTES", "GB")])
def test_limits(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(files, limit, 2)
    with pytest.raises(ClutrrError, match=message):
        read(tmp_path, CLEAN)


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@me", "'=1", "''-1"])
def test_formulas_are_guarded_and_read_back(tmp_path, cell):
    assert as_text(cell) == "'" + cell
    assert read(tmp_path, f"id,text\n1,{as_text(cell)}\n")[0]["text"] == cell


def test_ordinary_text_is_left_alone(tmp_path):
    assert as_text("'Tis a=b") == "'Tis a=b"
    assert read(tmp_path, "id,text\n1,'Tis\n")[0]["text"] == "'Tis"


NOISE = st.lists(st.integers(0, 255) | st.integers(0, 0xD7FF), min_size=1).map(lambda n: "".join(map(chr, n)))


@settings(max_examples=50)
@given(NOISE, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
@example("÷", "utf-8")
@example("é charset=windows-1252", "utf-8")
@example("\x01\x02é" * 2000, "utf-8")
def test_unicode_is_never_taken_for_another_encoding(tmp_path_factory, noise, encoding):
    path = tmp_path_factory.getbasetemp() / "noise.txt"
    text = "text\n" + noise.replace("\r", "")
    path.write_bytes(text.encode(encoding))
    with files.opened(path) as file:
        assert file.read().removeprefix("\ufeff") == text


def test_a_cell_may_be_long_and_the_csv_modules_limit_stays(tmp_path):
    limit = 131_072  # the default
    csv.field_size_limit(limit)
    reply = "x" * (limit + 1)
    (tmp_path / "long.csv").write_text(f"id,text\n1,{reply}\n2,{reply}\n")
    for _, row in read_table(tmp_path / "long.csv", ("id", "text")):
        assert row["text"] == reply and csv.field_size_limit() == limit


def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ClutrrError, match="unpacked"):
        read(tmp_path, gzip.compress(CLEAN.encode() + b" " * 2000), "table.csv.gz")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz", "a.csv.xz", "a.csv.bz2"])
def test_a_damaged_file_of_any_kind_is_named(tmp_path, name):
    with pytest.raises(ClutrrError, match=name):
        read(tmp_path, CLEAN, name)

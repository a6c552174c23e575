"""Files as users save them."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph import memory
from sessiongraph.errors import InputError
from tests.data.log.reading import read, sessions_in, summary_of, written

HEADER = "session_id,item_id,time\n"
ROWS = "a,x,10\nb,y,20\na,007,30\nb,7,40\n"
CLEAN, EXPECTED = HEADER + ROWS, [["x", "007"], ["y", "7"]]


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


RESAVINGS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte order mark": "\ufeff" + CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces": CLEAN.replace(",", " , "),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n,,\n",
    "title": "Items, by session\n\n" + CLEAN,
    "padded title": "Product,,\n,,\n" + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing delimiter": each_line(lambda line: line + ","),
    "repeated header": CLEAN.replace("a,007", "\ufeff" + HEADER + "a,007"),
    "note on two lines": each_line(
        lambda line: line + ',"one\ntwo"' if "_" not in line else line + ",n"
    ),
}


@pytest.mark.parametrize("name", RESAVINGS)
def test_a_resaved_file_reads_as_the_clean_one(name):
    assert sessions_in(written(RESAVINGS[name])) == EXPECTED


@pytest.mark.parametrize(
    "header",
    [
        "SessionId,ItemId,Time",
        "session ID,itemid,ts",
        "SESSION-ID,Product ID,Timestamp (UTC)",
        "session_id:token,item_id:token,timestamp:float",
        "visitorid,SKU,event_time",
    ],
)
def test_usual_headers_are_found_and_reported(header):
    path = written(f"{header}\n{ROWS}")
    assert sessions_in(path) == EXPECTED
    assert all(repr(name) in summary_of(path) for name in header.split(","))


def test_without_a_header_the_columns_are_listed_and_then_taken_by_number():
    with pytest.raises(InputError, match=r"(?s)--item-col.*'0': 'a', 'b'.*'1': 'x', 'y'"):
        read(written(ROWS))
    for text in ROWS, ROWS.replace(",", "\t"), "\ufeff" + ROWS:
        assert sessions_in(written(text), session_col=0, item_col=1, time_col=2) == EXPECTED


def test_two_columns_that_could_be_the_item():
    path = written("session,item,sku\na,x,1\na,y,2\n")
    with pytest.raises(InputError, match=r"(?s)'item' or 'sku'.*--item-col.*'sku': '1', '2'"):
        read(path)
    assert sessions_in(path, item_col="SKU") == [["1", "2"]]


AWKWARD_IDS = [
    *("007", "7", "7.0", "NA", "null", "1234567890123456789", "1234567890123456788", "2024-01-01"),
    *("f1b1cf71-bd35-4e99-8624-24a6e15f133a", "坂本", "Ünï", "=1+1", 'a"b', "a,b", "[bold]"),
]


@pytest.mark.parametrize(
    "name", ["log.csv", "log.tsv.gz", "log.parquet", "log.jsonl", "x.jsonl.gz"]
)
def test_every_format_keeps_ids_as_given(name):
    frame = pd.DataFrame({"session": "NA", "item": AWKWARD_IDS})
    if ".parquet" in name:
        frame.to_parquet(name)
    elif ".jsonl" in name:
        frame.to_json(name, orient="records", lines=True)
    else:
        frame.to_csv(name, index=False, sep="\t" if ".tsv" in name else ",")
    assert sessions_in(name) == sessions_in(frame) == [AWKWARD_IDS]


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1))
def test_any_printable_id_survives_a_csv_file(ids):
    pd.DataFrame({"session": 1, "item": ids}).to_csv("log.csv", index=False)
    assert sessions_in("log.csv") == [ids]


def test_json_ids_that_look_like_dates_stay_text():
    assert sessions_in(written('{"session": 1, "item": "2024-01-01"}', "a.jsonl")) == [
        ["2024-01-01"]
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,,50", "row 7, column 'item_id' has no item"),
        (",x,50", "row 7, column 'session_id' has no session"),
        ("a,x,soon", "row 7, column 'time' has no readable time: 'soon'"),
        ("a,x,", "row 7, column 'time' has no readable time"),
    ],
)
def test_an_incomplete_row_is_never_dropped_in_silence(row, message):
    path = written(f"{CLEAN} \n{row}\n")
    with pytest.raises(InputError, match=f"{message}.*--drop-incomplete"):
        read(path)
    assert sessions_in(path, drop_incomplete=True) == EXPECTED
    assert "--drop-incomplete removed 1 rows" in summary_of(path, drop_incomplete=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "a,x\n", "row 6 has 2 cells, not 3"),
        ("Title\n" + CLEAN + "\na,x,1,2\n", "row 8 has 4 cells, not 3"),
        (HEADER + 'a,"x,10\nb,y,20\n', "row 2 .* quote"),
        (HEADER + 'a,"x,10\nb,y",20\n', "row 2, column 'item_id' has a quote that swallows"),
        ('session,item,note\na,x,"12 inch\nb,y,\nb,z,\n', "row 2, column 'note' has a quote"),
        (HEADER + 'a,"x\ny",10\n', "row 2, column 'item_id' has a line break"),
        (CLEAN + "item_id,session_id,time\nx,a,1\n", "row 6 is a second header"),
        (CLEAN + "a,1.23457E+18,1\n", "row 6, column 'item_id' .* spreadsheet has rounded"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        (HEADER, "no events"),
        (HEADER.strip(), "no events"),
        ("item\nx\ny\n", "Pass --delimiter"),
        ("item,time\nx,1\n", "--session-col or --user-col"),
    ],
)
def test_a_damaged_file_names_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        read(written(text))


def test_a_file_that_quotes_nothing():
    path = written('session\titem\na\t"12 inch\na\ty\n')
    assert sessions_in(path, quotes=False) == [['"12 inch', "y"]]


@pytest.mark.parametrize("rows_before", [0, 20_000])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_asked_for(encoding, rows_before):
    Path("log.csv").write_text(HEADER + "a,x,1\n" * rows_before + "b,é,2\n", encoding)
    with pytest.raises(InputError, match="--encoding"):
        read("log.csv")
    assert sessions_in("log.csv", encoding=encoding)[-1] == ["é"]


def test_several_files_are_one_log_and_names_are_literal():
    first = written(HEADER + "a,x,10\nb,y,20\n", "day [1] *.csv")
    second = written("ts;sku;session\n30;007;a\n40;7;b\n", "day 2.csv")
    assert sessions_in([first, written(HEADER, "quiet day.csv"), second]) == EXPECTED
    with pytest.raises(InputError, match="Only one part of the log has a time column"):
        read([first, written("session,item\na,x\n")])


def test_nested_events_are_sessions():
    lines = [
        {
            "session": 5,
            "events": [{"aid": 2, "ts": 9, "type": "a"}, {"aid": 1, "ts": 3, "type": "a"}],
        },
        {"session": 6, "events": []},
        {"session": 7, "events": [{"aid": 3, "ts": 4, "type": "b"}]},
    ]
    path = written("\n".join(map(json.dumps, lines)), "log.jsonl")
    assert sessions_in(path) == sessions_in(pd.DataFrame(lines)) == [[1, 2], [3]]
    parallel = pd.DataFrame({"session": [1], "item_id": [["b", "a"]], "ts": [[2, 1]]})
    assert sessions_in(parallel) == [["a", "b"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.parquet", b"PAR1", "log.parquet cannot be read"),
        ("log.csv.gz", gzip.compress(CLEAN.encode())[:-12], "log.csv.gz cannot be read"),
        ("log.json", b'[{"item": 1}]', "not JSON Lines"),
        ("log.jsonl", b'{"session": 1, "item": 1e19}', "lost digits"),
        ("log.zip", b"PK", "Unpack it"),
        ("log.xlsx", b"PK", "Save it as CSV"),
    ],
)
def test_other_bad_files_are_named(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(name)


def test_a_file_too_large_for_memory_is_refused(monkeypatch):
    tiny = memory.psutil.virtual_memory()._replace(total=10)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: tiny)
    with pytest.raises(InputError, match=r"needs about .* GiB of memory, but there are"):
        read(written(CLEAN))


def test_remembered_options_yield_to_a_file_with_the_usual_headers():
    numbered = read(written(ROWS.replace(",", ";")), session_col=0, item_col=1, time_col=2).options
    named = read(written(f"who,what,when\n{ROWS}"), session_col="who", item_col="what").options
    reordered = "time,item,session\n10,x,a\n30,007,a\n"
    assert sessions_in(written(ROWS), numbered) == EXPECTED
    assert sessions_in(written(f"who;what;n\n{ROWS}".replace(",", ";")), named) == EXPECTED
    for remembered in numbered, named:
        assert sessions_in(written(reordered), remembered) == EXPECTED[:1]

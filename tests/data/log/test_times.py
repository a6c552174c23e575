import pandas as pd
import pytest

from sessiongraph.errors import InputError
from tests.data.log.reading import read, sessions_in, summary_of, written

MOMENTS = pd.to_datetime(["2024-03-25 17:05:09", "2024-03-04 00:00:00", "2024-12-01 09:30:00"])
NANOSECONDS = MOMENTS.as_unit("ns").asi8


def times_in(cells, remembered=None, **options):
    pd.DataFrame({"session": 1, "item": "x", "time": cells}).to_csv("log.csv", index=False)
    return read("log.csv", remembered, **options).events.time.tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.000Z",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d %b %Y %H:%M:%S",
        "%B %d, %Y %H:%M:%S",
        "%Y%m%d%H%M%S",
    ],
)
def test_date_spellings(spelling):
    assert times_in(MOMENTS.strftime(spelling)) == NANOSECONDS.tolist()


@pytest.mark.parametrize("factor", [1, 10**3, 10**6, 10**9])
def test_counts_since_1970(factor):
    assert times_in(NANOSECONDS // factor) == NANOSECONDS.tolist()


def test_no_digit_is_lost():
    exact = [1_700_000_000_000_000_002, 1_700_000_000_000_000_001]
    assert times_in(exact) == exact
    assert times_in(["1700000000.000000002", "1700000000.000000001"]) == exact
    assert times_in(["2023-11-14T22:13:20.000000002", "2023-11-14T22:13:20.000000001"]) == exact


def test_zones_are_applied():
    cells = ["2024-01-01T12:00:00+02:00", "2024-01-01T10:00:00Z", "2024-01-01 10:00:00"]
    assert len(set(times_in(cells))) == len(set(times_in(cells[:2]))) == 1
    frame = pd.DataFrame({"session": 1, "item": "x", "at": MOMENTS.tz_localize("Etc/GMT-2")})
    assert read(frame).events.time.tolist() == (NANOSECONDS - 7200 * 10**9).tolist()


def test_an_unsettled_day_and_month_is_asked_about_once():
    cells = ["01/02/2024 10:00", "02/02/2024 10:00"]
    with pytest.raises(InputError, match=r"day and month.*--time-format '%d/%m/%Y' or"):
        times_in(cells)
    expected = times_in(["2024-02-01 10:00", "2024-02-02 10:00"])
    assert times_in(cells, time_format="%d/%m/%Y") == expected
    times_in(["13/02/2024"])
    assert times_in(cells, read("log.csv").options) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["13/02/2024", "14/02/2024", "02/15/2024"],
        ["2024-01-01", "2024-01-02", "now"],
        ["2024-01-01", "2024-01-02", "0001-01-01"],
        [1_700_000_000, 1_700_000_001, 1_700_000_002_000],
        [1_700_000_000_000, 1_700_000_001_000, 1_700_000_002],
    ],
)
def test_a_time_of_another_kind_than_the_rest_is_named(cells):
    with pytest.raises(InputError, match="row 4, column 'time'"):
        times_in(cells)


def test_a_spreadsheets_days_are_asked_about():
    with pytest.raises(InputError, match="--time-unit excel"):
        times_in([45355.5, 45355.75])
    expected = times_in(["2024-03-04 12:00", "2024-03-04 18:00"])
    assert times_in([45355.5, 45355.75], time_unit="excel") == expected


def test_a_given_unit():
    assert times_in([1, 2.5], time_unit="m") == [60 * 10**9, 150 * 10**9]


def test_a_time_in_several_columns():
    path = written("session,item,y,m,d,date,time\na,x,2024,3,4,2024-03-04,17:05\n")
    with pytest.raises(InputError, match=r"'date' or 'time'.*--time-col"):
        read(path)
    assert "2024-03-04 17:05:00" in summary_of(path, time_col=["date", "time"])
    assert "2024-03-04 00:00:00" in summary_of(path, time_col=["y", "m", "d"])


def test_a_date_beside_a_counter():
    path = written("session,item,date,n\na,z,2024-01-01,10\na,x,2024-01-01,1\na,y,2024-01-01,2.5\n")
    assert "--order-col" in summary_of(path)
    assert sessions_in(path) == [["z", "x", "y"]]
    assert sessions_in(path, order_col="n") == [["x", "y", "z"]]
    assert "--order-col" not in summary_of(path, order_col="n")

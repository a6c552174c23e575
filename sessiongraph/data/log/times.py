"""Times as exact nanoseconds since 1970."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sessiongraph.data.log.options import NANOSECONDS, SPREADSHEET_DAYS, LogOptions
from sessiongraph.data.sessions import Integers
from sessiongraph.errors import InputError

UNREADABLE = np.iinfo(np.int64).min  # As pandas stores NaT.

_LARGEST = 9 * 10**18
_NUMBER = r"^[+-]?\d{1,19}(\.\d{0,17})?([eE][+-]?\d{1,2})?$"
_SAMPLE = 200
_SPREADSHEET_1970 = 25_569
_ISO = "ISO8601"
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_DATES = [
    *(
        separator.join(order)
        for separator in "/.-"
        for order in (
            *(("%d", "%m", year) for year in ("%Y", "%y")),
            *(("%m", "%d", year) for year in ("%Y", "%y")),
            *((year, "%m", "%d") for year in ("%Y", "%y")),
        )
    ),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%a, %d %b %Y"),
]
_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S %z"]


@dataclass(frozen=True)
class Times:
    """Each row's time or ``UNREADABLE``, and the ``unit`` or the ``date`` format that gave it."""

    nanoseconds: Integers
    unit: str | None = None
    date: str | None = None


def read_times(
    columns: Sequence[pa.ChunkedArray], where: str, given: LogOptions, remembered: LogOptions
) -> Times:
    """Reads one column, a date and a clock, or a year, a month, a day and so on.

    A time with no zone is taken as UTC. ``where`` names the columns in messages.
    """
    if not len(columns[0]):
        return Times(np.zeros(0, np.int64))
    column = columns[0] if len(columns) == 1 else _joined(columns, where)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return Times(_from_pandas(pd.to_datetime(column.to_pandas(), utc=True)))
    if given.time_format or _all_fit(column, remembered.time_format):
        date = given.over(remembered).time_format or ""
        return Times(_parse(_as_text(column), _with_clocks(date)), date=date)
    if _is_mostly_numbers(column):
        return _from_numbers(column, where, given.over(remembered).time_unit)
    return _from_text(_as_text(column), where, remembered.time_format)


def read_numbers(column: pa.ChunkedArray) -> tuple[Integers, np.ndarray]:
    """Each cell's whole part or ``UNREADABLE``, and its fraction. No digit is lost to a float."""
    try:
        whole = column.cast(pa.int64())
        return whole.fill_null(UNREADABLE).to_numpy(), np.zeros(1)
    except pa.ArrowException:
        text = pc.replace_substring_regex(_as_text(column), r"^(\d{4,}),(\d+)$", r"\1.\2")
    text = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
    text = pc.if_else(pc.less(pc.abs(text.cast(pa.float64())), float(_LARGEST)), text, None)
    exact = pc.cast(text, pa.decimal128(36, 17), safe=False)
    whole = pc.floor(exact)
    fraction = pc.subtract(exact, whole).cast(pa.float64()).fill_null(0)
    return whole.cast(pa.int64()).fill_null(UNREADABLE).to_numpy(), fraction.to_numpy()


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.string())


def _joined(columns: Sequence[pa.ChunkedArray], where: str) -> pa.ChunkedArray:
    if len(columns) == 2:
        date, clock = columns
        if pa.types.is_timestamp(date.type):
            date = date.cast(pa.date32())
        return pc.binary_join_element_wise(_as_text(date), _as_text(clock), " ")
    if len(columns) > 6:
        raise InputError(f"{where}: a time has at most six columns, from the year to the second.")
    year, *rest = map(_as_text, columns)
    parts = [year, *(pc.utf8_lpad(part, 2, "0") for part in rest)]
    pieces = [*itertools.chain(*zip(parts, "--T::_", strict=False))]
    return pc.binary_join_element_wise(*pieces[:-1], "")


def _all_fit(column: pa.ChunkedArray, date: str | None) -> bool:
    if date is None:
        return False
    return _share_read(_parse(_as_text(_sample(column)), _with_clocks(date))) == 1


def _is_mostly_numbers(column: pa.ChunkedArray) -> bool:
    sample = [text for text in _as_text(_sample(column)).to_pylist() if text]
    return 2 * sum(bool(re.match(_NUMBER, text.replace(",", "."))) for text in sample) > len(sample)


def _sample(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.take(np.arange(0, len(column), len(column) // _SAMPLE + 1))


def _from_numbers(column: pa.ChunkedArray, where: str, unit: str | None) -> Times:
    whole, fraction = read_numbers(column)
    readable = whole != UNREADABLE
    sample = np.sort(np.abs(whole[readable][:: len(whole) // _SAMPLE + 1]))
    typical = int(sample[len(sample) // 2]) if len(sample) else 0
    if unit is None and str(typical)[:2] in ("19", "20") and len(str(typical)) in _COMPACT:
        date = _COMPACT[len(str(typical))]
        if _share_read(_parse(pa.array(sample).cast(pa.string()), [date])) > 0.99:
            return Times(_parse(_as_text(pa.chunked_array([whole])), [date]), date=date)
    if unit is None and fraction.any() and sample[0] > 30_000 and sample[-1] < 60_000:
        raise InputError(
            f"{where} holds numbers near {typical}, which may be a spreadsheet's days. "
            f"Pass --time-unit {SPREADSHEET_DAYS} if so, and else --time-unit s."
        )
    if unit == SPREADSHEET_DAYS:
        seconds = np.rint((whole + fraction - _SPREADSHEET_1970) * 86_400).clip(-9e9, 9e9)
        nanoseconds = seconds.astype(np.int64) * NANOSECONDS["s"]
        return Times(np.where(np.abs(seconds) < 9e9, nanoseconds, UNREADABLE))
    units = (unit for unit in ("s", "ms", "us") if typical * NANOSECONDS[unit] < _LARGEST)
    unit = unit or next(units, "ns")
    factor = NANOSECONDS[unit]
    readable &= np.abs(whole) < _LARGEST // factor
    if factor < NANOSECONDS["s"]:  # Among milliseconds, a count of seconds would land in 1970.
        readable &= (whole > typical // 100) | (typical * factor < 10**17)
    nanoseconds = whole * factor + np.rint(fraction * factor).astype(np.int64)
    return Times(np.where(readable, nanoseconds, UNREADABLE), unit=unit)


def _from_text(text: pa.ChunkedArray, where: str, remembered: str | None) -> Times:
    filled = pc.if_else(pc.equal(text, ""), None, text)
    for zone in None, "UTC":
        try:
            _sample(filled).cast(pa.timestamp("ns", zone))  # A cast that fails is slow to say so.
            times = filled.cast(pa.timestamp("ns", zone)).cast(pa.int64())
        except pa.ArrowInvalid:
            continue
        return Times(times.fill_null(UNREADABLE).to_numpy())

    text = pc.replace_substring_regex(text, r" ?(UTC|GMT)$", "")
    if _share_read(_parse(_sample(text), [_ISO])) > 0.9:
        return Times(_parse(text, [_ISO]))
    dates = list(dict.fromkeys([_ISO, *filter(None, [remembered]), *_DATES]))
    fitting = _best_readings(text, list(_best_readings(_sample(text), dates)))
    best, *rivals = fitting or [_ISO]
    for rival in rivals:
        if best not in (_ISO, remembered) and (differs := fitting[best] != fitting[rival]).any():
            raise InputError(
                f"{where} does not settle the order of day and month, as in "
                f"{text[int(differs.argmax())].as_py()!r}. "
                f"Pass --time-format '{best}' or --time-format '{rival}'."
            )
    return Times(
        fitting.get(best, np.full(len(text), UNREADABLE)), date=None if best == _ISO else best
    )


def _best_readings(text: pa.ChunkedArray, dates: list[str]) -> dict[str, Integers]:
    """The times by each of the date formats that read the most of them."""
    readings = {date: _parse(text, _with_clocks(date)) for date in dates}
    most = max(map(_share_read, readings.values()), default=0)
    return {date: times for date, times in readings.items() if 0 < _share_read(times) == most}


def _share_read(times: Integers) -> float:
    return float(np.mean(times != UNREADABLE))


def _with_clocks(date: str) -> list[str]:
    if date == _ISO or re.search("%[HIXcT]", date):
        return [date]
    return [date, *(f"{date}{gap}{clock}" for gap in (" ", ", ", "T") for clock in _CLOCKS)]


def _parse(text: pa.ChunkedArray, formats: Sequence[str]) -> Integers:
    """Each time by the first format that fits it."""
    codes, distinct = pd.factorize(text.fill_null("").to_pandas())
    times = np.full(len(distinct), UNREADABLE)
    has_digit = np.asarray(distinct.str.contains(r"\d"))  # pandas would also read "now".
    if len(text) > _SAMPLE:  # A format is slow where it fails, so the likeliest goes first.
        formats = sorted(formats, key=lambda each: -_share_read(_parse(_sample(text), [each])))
    for spelling in formats:
        left = (times == UNREADABLE) & has_digit
        if left.any():
            try:
                parsed = pd.to_datetime(distinct[left], format=spelling, utc=True, errors="coerce")
            except (ValueError, re.error) as error:
                raise InputError(f"--time-format is not a strptime format: {error}") from error
            times[left] = _from_pandas(pd.Series(parsed))
    return times[codes]


def _from_pandas(times: pd.Series) -> Integers:
    in_range = times.where(times.dt.year.between(1700, 2250))
    return in_range.dt.tz_localize(None).to_numpy("datetime64[ns]").view(np.int64)

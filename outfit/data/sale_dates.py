"""Parsing the start and end columns of a sale, which are in the shop's date order and time zone."""

import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from babel.dates import get_month_names

from outfit.core.errors import OutfitError
from outfit.data.sheet import Column, Findings, Sheet, name_key, plain
from outfit.data.values import NO_VALUE

# A shop system's reader may put any other date of the row in this column, as evidence of the date order.
DATE_SAMPLE = "(date sample)"
EARLIEST, LATEST = 0.0, datetime(9000, 1, 2, tzinfo=UTC).timestamp()
_DATE = re.compile(
    r"(?P<first>\d{4}|\d\d?)(?P<separator>[-/.])(?P<second>\d\d?)[-/.](?P<third>\d{4}|\d\d?)"
    r"(?:[T, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d)(?:\.\d+)?)?"
    r"\s*(?P<half>[AP]M)?\s*(?P<zone>Z|UTC|[-+]\d\d:?\d\d)?)?",
    re.IGNORECASE,
)
_NAMED_MONTH = re.compile(r"(?:(\d\d?)\.?[ -](?:de )?([^\W\d]+)\.?|([^\W\d]+)\.? (\d\d?)),?[ -](?:de )?(?:20)?(\d\d)\b")
SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)

Period = tuple[float, float]  # In seconds since 1970.


def read_sale_periods(
    sheet: Sheet, starts: Column, ends: Column, date_order: str | None, timezone: str | None, findings: Findings
) -> list[Period | None]:
    """Return each row's period, or None if it has no dates or an invalid one. Either date may be absent."""
    pairs = list(zip(starts.to_pylist(), ends.to_pylist(), strict=True))
    distinct_pairs, now = [pair for pair in dict.fromkeys(pairs) if any(pair)], time.time()
    dates = _match_dates(text for pair in distinct_pairs for text in pair if text)
    orders = {date_order == "day_first"} if date_order else _detect_orders(dates) or _detect_sample_orders(sheet, dates)
    zone, periods = ZoneInfo(timezone) if timezone else UTC, {}
    for pair in distinct_pairs:
        candidates = {_parse_period(*pair, zone, is_day_first=order) for order in orders or (True, False)}
        valid = sorted(period for period in candidates if period)
        # The order does not matter if both readings have the same effect from now on.
        if len({(max(start, now), end) if end > now else None for start, end in valid}) > 1:
            raise OutfitError(
                f'{sheet.place(pairs.index(pair))}: the sale dates "{" to ".join(filter(None, pair))}" can be read '
                "with the day or the month first. Write them as 2027-03-01, or set `date_order: day_first` or "
                "`date_order: month_first` under `items:` in a project file."
            )
        periods[pair] = valid[0] if valid else None
    if (
        not timezone
        and any(period and period[1] > now for period in periods.values())
        and not all(d["zone"] for d in dates)
    ):
        findings.notes.append(
            "Sale dates with no time zone are read as UTC. Set the shop's zone, such as "
            "`storefront: {timezone: Europe/Berlin}`, in a project file."
        )
    return list(map(periods.get, pairs))


def is_date_given(text: str) -> bool:
    return name_key(text) not in NO_VALUE and not text.startswith("0000-00-00")


@cache
def _load_month_numbers() -> dict[str, int]:
    return {
        name_key(name): number
        for locale in ("en", "de", "fr", "es")
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, locale=locale).items()
    }


def _normalize_date(text: str) -> str:
    """Rewrite a spreadsheet's day number, or a date such as "2 March 2027", with the year first."""
    text = plain(text)
    if re.fullmatch(r"[3-7]\d{4}(\.\d+)?", text):
        moment = SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86_400))
        return moment.strftime("%Y-%m-%d %H:%M:%S" if float(text) % 1 else "%Y-%m-%d")
    if (date := _NAMED_MONTH.match(text)) and (month := _load_month_numbers().get(name_key(date[2] or date[3]))):
        return f"20{date[5]}-{month}-{date[1] or date[4]}{text[date.end() :]}"
    return text


def _match_dates(texts: Iterable[str]) -> list[re.Match[str]]:
    return [match for text in texts if (match := _DATE.fullmatch(_normalize_date(text)))]


def _detect_orders(dates: list[re.Match[str]]) -> set[bool]:
    """Return the values of `is_day_first` that some date proves. A number above 12 is a day."""
    local = [date for date in dates if len(date["first"]) < 4]
    return {part == "first" for date in local for part in ("first", "second") if int(date[part]) > 12}


def _detect_sample_orders(sheet: Sheet, dates: list[re.Match[str]]) -> set[bool]:
    """Use the row's other dates, if they are formatted alike: a spreadsheet may have rewritten only some columns."""
    formats = {(date["separator"], len(date["third"])) for date in dates}
    columns = [sheet[name].combine_chunks() for name in sheet.find([DATE_SAMPLE, "created_at", "updated_at"])]
    samples = _match_dates(pc.unique(pa.chunked_array(columns, pa.string())).drop_null().to_pylist())
    return _detect_orders([date for date in samples if (date["separator"], len(date["third"])) in formats])


def _parse_period(start: str | None, end: str | None, zone: tzinfo, *, is_day_first: bool) -> Period | None:
    try:
        period = (
            _parse_time(start, zone, is_day_first=is_day_first, is_end=False) if start else EARLIEST,
            _parse_time(end, zone, is_day_first=is_day_first, is_end=True) if end else LATEST,
        )
    except ValueError, OverflowError:
        return None
    return period if period[0] <= period[1] else None


def _parse_time(text: str, zone: tzinfo, *, is_day_first: bool, is_end: bool) -> float:
    """An end with no time is the end of that day. A date with dots has the day first."""
    if not (date := _DATE.fullmatch(_normalize_date(text))):
        raise ValueError(text)
    first, second, third = (int(date[part]) for part in ("first", "second", "third"))
    if len(date["first"]) == 4:
        year, month, day = first, second, third
    else:
        day, month = (first, second) if is_day_first or date["separator"] == "." else (second, first)
        year = third + 2000 * (third < 100)
    hour, minute, seconds = (int(date[part] or 0) for part in ("hour", "minute", "seconds"))
    if date["half"]:
        hour = hour % 12 + 12 * (date["half"].upper() == "PM")
    if date["zone"]:
        zone = datetime.strptime(date["zone"].upper().replace("UTC", "Z"), "%z").tzinfo or UTC
    moment = datetime(min(year, 9000), month, day, hour, minute, seconds, tzinfo=zone)
    return (moment + timedelta(days=is_end and not date["hour"])).timestamp()

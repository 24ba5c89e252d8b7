from datetime import date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textkin_workers.dates import Dates, periods_over
from textkin_workers.grouping import groups_of

SPELLINGS = [
    *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f+02:00", "%Y/%m/%d %H:%M", "%Y%m%d"),
    *("%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%d-%m-%y", "%Y.%m.%d", "%B %d, %Y"),
    *("%a, %d %b %Y %H:%M:%S -0700", "%a %b %d %H:%M:%S PDT %Y", "%d/%b/%y %I:%M %p"),
    *("%a %d/%m/%Y", "%H:%M %d.%m.%Y", "%d. %m. %Y", "%d.%m.%Y.", "%Y. %m. %d.", "%Y年%m月%d日"),
    *("%Y%m%d%H%M%S", "%d/%m/%Y-%H:%M"),
]


@settings(max_examples=60)
@given(st.sampled_from(SPELLINGS), st.dates(date(2001, 1, 1), date(2040, 1, 1)), st.integers(2, 40))
def test_a_run_of_days_is_read_in_any_spelling(spelling, first, count):
    days = [first + timedelta(n) for n in range(count)]
    cells = [datetime(day.year, day.month, day.day, 23, 5).strftime(spelling) for day in days]
    assert list(map(Dates.of("created", cells, named=False).read, cells)) == days


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.3", "4.10.2"],
        ["2024", "1999"],
        ["19.99"],
        ["1712345678"],
        ["May", "10:30"],
        ["20240101"],
        ["0001-01-01"],
        [],
    ],
)
def test_other_values_are_no_dates(cells):
    assert Dates.of("thing", cells, named=False) is None


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_day_that_could_be_a_month_is_read_as_the_others_are(spelling):
    days = [date(2031, 4, 3), date(2031, 4, 13)]
    cells = [datetime(day.year, day.month, day.day, 9, 5).strftime(spelling) for day in days]
    assert list(map(Dates.of("created", cells, named=False).read, cells)) == days


def test_a_unix_time_is_not_taken_for_an_iso_date():
    cells = ["1701011200000", "1901011200000"]
    days = [date(2023, 11, 26), date(2030, 3, 29)]
    assert list(map(Dates.of("created", cells, named=False).read, cells)) == days


def test_an_order_that_was_guessed_is_known_to_be():
    unclear, clear = ["01/02/2031", "02/02/2031"], ["01/02/2031", "13/02/2031"]
    assert Dates.of("day", unclear, named=False).guesses_order(unclear)
    assert not Dates.of("day", clear, named=False).guesses_order(clear)
    assert Dates.of("stamp", ["1712345678000"], named=True).read("1712345678") == date(2024, 4, 5)


def test_periods_have_no_gaps_and_a_stray_date_stretches_nothing():
    days = [date(1970, 1, 1), *[date(2031, 3, 5)] * 100, *[date(2031, 5, 5)] * 100]
    weeks = [date(2031, 3, 3) + timedelta(weeks=n) for n in range(10)]
    assert periods_over(days) == ("week", [date(1969, 12, 29), *weeks])


def test_values_are_grouped_in_any_case_and_dates_by_period():
    values = [["Chat"], [], ["mail", "chat"], ["CHAT "]]
    assert [*groups_of(values, "channel").items()] == [
        ("Chat", [0, 2, 3]),
        ("mail", [2]),
        (None, [1]),
    ]
    dates = [["2032-06-20"], ["2031-01-09"], ["2031-01-30"]]
    assert [*groups_of(dates, "when").items()] == [
        ("month of 2031-01-01", [1, 2]),
        ("month of 2032-06-01", [0]),
    ]

import numpy as np
import pytest

from service.errors import InvalidError
from service.files.export import to_csv
from service.files.series import FileOptions, read_observations

DAYS = [1_710_288_000 + 86_400 * day for day in range(3)]  # 13 to 15 March 2024
VALUES = [1234.5, np.nan, -2.0]
CLEAN = "date,value\n2024-03-13,1234.5\n2024-03-14,\n2024-03-15,-2\n"


def read(text, **options):
    return read_observations(
        text if isinstance(text, bytes) else text.encode(), FileOptions(**options)
    )


def dated(spelling):
    rows = zip((13, 14, 15), ("1234.5", "", "-2"), strict=True)
    return "when\tvalue\n" + "".join(f"{spelling.format(day)}\t{value}\n" for day, value in rows)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("value", "größe €").encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n") + ",,\n",
        CLEAN.replace("date,value", " Date , VALUE "),
        CLEAN.replace("14,", "14,NA"),
        CLEAN.replace("14,", "14,."),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
        CLEAN.partition("\n")[2],
        "Latency report\n\n" + CLEAN,
        "Latency report,\n,\n" + CLEAN,
        "date,value\n2024-03-15,-2\n2024-03-14,\n2024-03-13,1234.5\n",
        ",ms,host,day\n0,1234.5,a,2024-03-13\n1,,a,2024-03-14\n2,-2,a,2024-03-15\n",
        f"time,v\n{DAYS[0]},1234.5\n{DAYS[1]},\n{DAYS[2]},-2\n",
        f"time,v\n{DAYS[0]}000,1234.5\n{DAYS[1]}000,\n{DAYS[2]}000,-2\n",
        "date,time,v\n2024-03-13,00:00,1234.5\n2024-03-14,00:00,\n2024-03-15,00:00,-2\n",
        "day,2024\n" + CLEAN.partition("\n")[2],
        dated("202403{}000000").replace("when", "date"),
        dated("Wed Mar {} 02:00:00 2024 +0200"),
        dated("{}/03/2024"),
        dated("3/{}/24 12:00 AM"),
        dated("{}.03.2024 00:00:00"),
        dated("2024/3/{}"),
        dated("{}-Mar-2024"),
        dated("March {}, 2024"),
        dated("2024-03-{} 00:00:00 UTC"),
        dated("2024-03-{}T02:00:00+02:00"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(text):
    series = read(text)
    np.testing.assert_array_equal(series.values, VALUES)
    assert series.times.seconds.tolist() == DAYS


@pytest.mark.parametrize("text", ["ms\n1234.5\n\n-2\n", "1234.5\n.\n-2", "ms\n1234,5\nNA\n-2\n"])
def test_one_column_has_no_times_and_keeps_its_gaps(text):
    series = read(text)
    np.testing.assert_array_equal(series.values, VALUES)
    assert series.times is None


def test_a_spreadsheets_serial_days_are_dates_on_request():
    assert read("date,n\n45364,4\n45365,5\n", dates="serial").times.seconds.tolist() == DAYS[:2]


@pytest.mark.parametrize("point", ["", ".0"])
def test_bare_years_are_dates(point):
    assert read(f"year,n\n1970{point},4\n1971{point},5\n").times.seconds.tolist() == [
        0,
        365 * 86_400,
    ]


@pytest.mark.parametrize(
    ("text", "cause", "remedy"),
    [
        ("d,v\n03/04/2021,1\n04/04/2021,2\n", "line 2, column 'd'.*dmy or mdy", {"dates": "dmy"}),
        ("d;v\n2021-01-01;1.234\n2021-01-02;2\n", "line 2.*set decimal", {"decimal": ","}),
        ("a\tv\nx\t901\ny\t1.350\n", "line 3.*set decimal", {"decimal": ","}),
        ("date,v\n45292,1\n45293,2\n", "line 2.*serial or unix", {"dates": "serial"}),
        ("p50,p99\n1,5\n3,2\n", "one of 'p50', 'p99'", {"value": "P99"}),
        ("date,v\n2021-01-01,1\n,2\n", "line 3.*blank", {"time": "none"}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(text, cause, remedy):
    with pytest.raises(InvalidError, match=cause):
        read(text)
    assert len(read(text, **remedy).values) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("date,host,v\n" + "".join(f"2024-03-1{n // 2},h{n % 2},1\n" for n in range(8)), "'host'"),
        ("date,value\n", "no rows"),
        (b"PK\x03\x04\x00\x00\x08\x00\x81", "not an xlsx workbook"),
        (b"PAR1\x00", "not a Parquet file"),
        (b"\x89PNG\x00\x00\x08\x00\x81", "a text file"),
        ('{"value": 1}\n{"value": 2', "line 2 is not a JSON object"),
        (CLEAN.replace("-2\n", "timeout\n"), "line 4, column 'value': 'timeout' is not a number"),
        (CLEAN.replace("-2\n", "inf\n"), "line 4.*finite"),
        (CLEAN.replace("03-14", "13-14"), "line 3, column 'date'"),
        (CLEAN + "2024-03-16,1,5\n", "line 5 has 3 cells"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, cause):
    with pytest.raises(InvalidError, match=cause):
        read(text)


def test_exported_text_cannot_be_a_formula():
    assert to_csv({"value": ["=1+1", -1.5, "@x"]}) == "value\n'=1+1\n-1.5\n'@x\n"

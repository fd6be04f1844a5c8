import io
from datetime import datetime, time

import numpy as np
import openpyxl
import pandas as pd
import pytest

from service.errors import InvalidError, TooLargeError
from service.files.series import FileOptions, ManyOptions, read_observations, read_series
from tests.service.files.test_series import DAYS, VALUES, read

FRAME = pd.DataFrame({"date": pd.to_datetime(DAYS, unit="s"), "ms": VALUES})


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


ROWS = [
    ["Latency"],
    [],
    ["Date", "ms"],
    *([datetime(2024, 3, 13 + n), v] for n, v in enumerate([1234.5, "#N/A", -2])),
]


@pytest.mark.parametrize(
    "data",
    [
        workbook(report=ROWS),
        workbook(a=[["Exported", datetime(2025, 1, 1)], [], *ROWS[2:]]),
        workbook(a=[["Latency"], [2024], [], *ROWS[2:]]),
        workbook(a=[["Date", "Time", "ms"], *([day, time(), value] for day, value in ROWS[3:])]),
        FRAME.assign(tags=[["a"]] * 3, ms=[{"p99": value} for value in VALUES]).to_parquet(),
        FRAME.to_parquet(),
        FRAME.astype({"ms": "float32"}).set_index("date").to_parquet(),
        FRAME.assign(
            date=FRAME["date"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
        ).to_parquet(),
        FRAME.assign(date=FRAME["date"].dt.date, host="a").to_parquet(),
        FRAME.to_json(orient="records", lines=True, date_format="iso"),
        '{"ts": 1710288000, "m": {"p99": 1234.5}}\r\n\r\n{"ts": 1710374400}\r\n'
        '{"ts": 1710460800, "m": {"p99": -2}}',
    ],
    ids=range(11),
)
def test_every_format_gives_the_clean_result(data):
    series = read(data)
    np.testing.assert_array_equal(series.values, VALUES)
    assert series.times.seconds.tolist() == DAYS


def test_a_workbook_of_several_sheets_must_name_one():
    data = workbook(notes=[["by hand"]], data=ROWS)
    with pytest.raises(InvalidError, match="set sheet to one of 'notes', 'data'"):
        read(data)
    assert len(read(data, sheet="Data").values) == 3


@pytest.mark.parametrize(
    "data",
    [
        workbook(a=[{"XFD": 1}] * 50),
        pd.DataFrame({"a": np.zeros(10**6)}).to_parquet(),
        b'{"a": 1}\n' * 2000,
    ],
    ids=range(3),
)
def test_a_small_file_that_holds_too_much_is_refused(data):
    with pytest.raises(TooLargeError):
        read_observations(data, FileOptions(), max_rows=1000)


def test_many_columns_and_groups_are_many_series():
    text = "build,os,name,cpu,ram\n" + "".join(
        f"{n // 4},{'ab'[n % 2]},{'xy'[n // 2 % 2]},{n},{-n}\n" for n in range(24)
    )
    with pytest.raises(InvalidError, match="one for each 'os', 'name'"):
        read_series(text.encode(), ManyOptions())
    found = {
        own.name: own for own in read_series(text.encode(), ManyOptions(group_by="os,name"))[0]
    }
    assert len(found) == 8
    assert found["b/x/ram"].values.tolist() == [-1, -5, -9, -13, -17, -21]
    assert found["b/x/ram"].labels.name == "build"

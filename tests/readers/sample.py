"""A table of every type: its values as the CSV has them, and as a reader must give them."""

import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

TEXT = 'a\x01b\\c\\N\\n\n\r\r\n"q",\t\x00 Zoë 東京 😀 '
ID = "123e4567-e89b-12d3-a456-426614174000"


def same(kind, *texts):
    return [(text, kind(text)) for text in texts]


def quoted(*texts):
    return [('"' + text.replace('"', '""') + '"', text) for text in texts]


COLUMNS = {
    "s": ("TEXT", quoted("\ufeffmark", "", "\\N", TEXT, "NULL", "\\", "x" * 70_000)),
    "flag": ("BOOLEAN", [("true", True), ("false", False)]),
    "tiny": ("BYTEINT", same(int, "-128", "127")),
    "small": ("SMALLINT", same(int, "-32768", "32767")),
    "whole": ("INTEGER", same(int, "-2147483648", "2147483647")),
    "big": ("BIGINT", same(int, "-9223372036854775808", "9223372036854775807", "0")),
    "single": ("REAL", same(float, "1.5", "-0.25", "NaN", "Infinity", "-Infinity")),
    "dbl": (
        "DOUBLE PRECISION",
        same(float, "0.1", "1.7976931348623157e308", "5e-324", "-0.0", "NaN", "Infinity", "-Infinity"),
    ),
    "d9": ("NUMERIC(9,2)", same(Decimal, "-9999999.99", "0.01")),
    "d18": ("NUMERIC(18,0)", same(Decimal, "999999999999999999", "-1")),
    "d20": ("NUMERIC(20,20)", same(Decimal, "-0." + "9" * 20, "0." + "0" * 19 + "1")),
    "d38": ("NUMERIC(38,10)", same(Decimal, "9" * 28 + "." + "9" * 10, "-" + "9" * 28 + "." + "9" * 10)),
    "d76": ("NUMERIC(76,6)", same(Decimal, "-" + "9" * 70 + ".999999", "0.000001")),
    "d100": ("NUMERIC(100,1)", same(str, "9" * 99 + ".9")),
    "free": ("NUMERIC", same(str, "1.500", "-7")),
    "bytes": ("BYTEA", [("\\x", b""), ("\\x00ff0a01", b"\0\xff\n\x01"), ("\\x5c4e", b"\\N"), ("\\xfb", b"\xfb")]),
    "day": ("DATE", same(date.fromisoformat, "0001-01-01", "1582-10-04", "1582-10-15", "1969-12-31", "9999-12-31")),
    "clock": ("TIME", same(time.fromisoformat, "00:00:00", "23:59:59.999999")),
    "zoned": ("TIMETZ", same(str, "12:00:00.5+05:30")),
    "ts": (
        "TIMESTAMP",
        same(datetime.fromisoformat, "1969-12-31 23:59:59.999999", "0001-01-03 00:00:00", "9999-12-30 23:59:59.5"),
    ),
    "instant": ("TIMESTAMPTZ", [("2024-02-29 13:45:01.123456+00:00", datetime(2024, 2, 29, 13, 45, 1, 123456, UTC))]),
    "span": ("INTERVAL", same(str, "P1Y2M-3DT4H5M6.000007S")),
    "uid": ("UUID", same(UUID, ID)),
}
ROWS = 8


def write(folder, names=tuple(COLUMNS)):
    """Writes `t.sql` and `t.csv`, and gives the arguments that stage them. Each column is filled up with NULLs."""
    (folder / "t.sql").write_text(f"CREATE TABLE t ({', '.join(f'{name} {COLUMNS[name][0]}' for name in names)})")
    cells = [[text for text, _ in COLUMNS[name][1]] for name in names]
    rows = [",".join(column[row] if row < len(column) else "" for column in cells) for row in range(ROWS)]
    (folder / "t.csv").write_bytes("\n".join([",".join(names), *rows, ""]).encode())
    return ["stage", "t.csv", "--ddl", "t.sql", "--empty-rows", "load"]


def expected(names=tuple(COLUMNS), as_text=()):
    """Each column's values. Those named in `as_text` are spelled as in the CSV."""
    cells = {name: [pair[name not in as_text] for pair in COLUMNS[name][1]] for name in names}
    return exact({name: values + [None] * (ROWS - len(values)) for name, values in cells.items()})


def exact(columns):
    """The columns in a form in which NaN equals itself, and the two zeros differ."""

    def cell(value):
        return ("nan" if math.isnan(value) else value.hex()) if isinstance(value, float) else value

    return {name: [cell(value) for value in values] for name, values in columns.items()}

"""Fields to the table's typed columns: what is mended, and what is refused."""

import re
from array import array
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from medpartd.databases.protocol import Column, Table
from medpartd.errors import MedpartdError
from medpartd.partd.reading.rows import ARROW_TYPES, TEXT, ParsedRows
from medpartd.partd.reading.sources import SourceFile
from medpartd.partd.sample import SYNTHETIC_MARKS
from medpartd.partd.tables import NORMALIZED

_CODE_WIDTHS = {"prscrbr_state_fips": 2, "prscrbr_geo_cd": 2, "prscrbr_zip5": 5}
_GROUPED = r"[1-9]\d{0,2}(,\d{3})+"
_NUMBERS = {
    # Not `1.000`, which is a thousand in much of the world.
    "INT64": r"^-?(\d{1,18}|[1-9]\d{0,2}(,\d{3}){1,5})(\.00?)?$",
    "FLOAT64": rf"^[-+]?\$? ?((\d{{1,30}}|{_GROUPED})(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?$",
}
_DECIMAL_COMMA = re.compile(r"-?\$?[\d. ]*\d,\d+|\d{1,3}(\.\d{3})+")


@dataclass
class _BadValue(Exception):
    row: int
    cause: str


def schema_of(table: Table) -> pa.Schema:
    return pa.schema([(column.name, ARROW_TYPES[column.type]) for column in table.columns])


def typed_table(rows: ParsedRows, source: SourceFile) -> pa.Table:
    """Raises for the first bad value in the file's order."""
    table = source.header.table
    columns: dict[str, pa.Array] = {}
    faults: list[tuple[int, str, str]] = []
    for column in table.columns:
        if (fields := rows.columns.get(column.name)) is not None:
            try:
                columns[column.name] = _convert(fields, column, source)
            except _BadValue as bad:
                faults.append((bad.row, column.name, bad.cause))
    if faults:
        row, name, cause = min(faults, key=lambda fault: fault[0])
        spelled = source.header.spelling(name)
        raise MedpartdError(cause, file=str(source.file), line=rows.lines[row], column=spelled)
    # Given a Python value, Arrow would import pandas, which takes longer than a small load.
    year = pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(array("q", [source.year]))])[0]
    columns["year"] = pa.repeat(year, len(rows.lines))
    for name, normalized in NORMALIZED.items():
        if names := columns.get(name):
            columns[normalized] = pa.DictionaryArray.from_arrays(
                names.indices, pc.utf8_upper(names.dictionary), safe=False
            )
    return pa.table(columns, schema=schema_of(table))


def _convert(fields: pa.Array, column: Column, source: SourceFile) -> pa.Array:
    if fields.type == TEXT:
        fields = _tidy(fields, column.name)
    if column.type != "STRING":
        numbers = _numbers(fields, column)
        if column.name == "year":
            other = pc.not_equal(numbers, source.year)
            _refuse(numbers, other, lambda value: f"the row is of {value}, but the file of {source.year}")
        return numbers
    if column.name == source.header.table.key[1] and fields.null_count:
        _refuse(fields, fields.is_null(), lambda _: "this value identifies the row, and is empty")
    if column.name == "prscrbr_npi":
        _require(fields, r"^\d{10}$", _why_no_npi)
    if source.kind == "real" and (mark := SYNTHETIC_MARKS.get(column.name)):
        cause = "this row is synthetic. Synthetic and real data never mix; put SYNTHETIC in the file's name."
        _refuse_values(fields, pc.match_like(fields.dictionary, mark), lambda _: cause)
    return fields


def _tidy(text: pa.DictionaryArray, name: str) -> pa.DictionaryArray:
    """Drop padding, and undo what a spreadsheet does to codes: `6` and `6.0` were `06`."""
    values = pc.utf8_trim_whitespace(text.dictionary)
    if name == "prscrbr_npi":
        values = pc.replace_substring_regex(values, r",|\.0$", "")
    if code_width := _CODE_WIDTHS.get(name):
        values = pc.replace_substring_regex(values, r"^(\d+)\.0$", r"\1")
        values = pc.if_else(pc.ascii_is_decimal(values), pc.utf8_lpad(values, code_width, "0"), values)
    if values.equals(text.dictionary):
        return text
    return pc.if_else(pc.equal(values, ""), None, values).take(text.indices).dictionary_encode()


def _numbers(fields: pa.Array, column: Column) -> pa.Array:
    if fields.type != TEXT:
        if column.type == "FLOAT64":
            _refuse(fields, pc.invert(pc.is_finite(fields)), lambda value: _why_no_number(str(value)))
        return fields
    _require(fields, _NUMBERS[column.type], _why_no_number)
    decoration = r",|\.0+$" if column.type == "INT64" else r"[,$ ]"
    plain = pc.replace_substring_regex(fields.dictionary, decoration, "")
    return plain.cast(ARROW_TYPES[column.type]).take(fields.indices)


def _require(text: pa.DictionaryArray, pattern: str, explain: Callable[[str], str]) -> None:
    _refuse_values(text, pc.invert(pc.match_substring_regex(text.dictionary, pattern)), explain)


def _refuse_values(text: pa.DictionaryArray, bad_values: pa.Array, explain: Callable[[str], str]) -> None:
    if bad_values.true_count:
        _refuse(text, bad_values.take(text.indices), explain)


def _refuse(values: pa.Array, bad_rows: pa.Array, explain: Callable[[str], str]) -> None:
    if bad_rows.true_count:
        row = pc.index(bad_rows, True).as_py()
        raise _BadValue(row, explain(values[row].as_py()))


def _why_no_npi(value: str) -> str:
    if re.fullmatch(r"\d[.,]?\d*E\+?\d+", value, re.IGNORECASE):
        return f"a spreadsheet has rounded the NPI to {value!r} and its digits are lost. Load CMS's own file."
    return f"{value[:60]!r} is not a 10-digit NPI"


def _why_no_number(value: str) -> str:
    if _DECIMAL_COMMA.fullmatch(value):
        return (
            f"{value!r} looks written with a decimal comma, or points between thousands. Save the file with "
            "decimal points, or load CMS's own."
        )
    if re.match(_NUMBERS["FLOAT64"], value):
        return f"{value[:60]!r} is not a whole number of up to 18 digits"
    return f"{value[:60]!r} is not a number. A suppressed value is left empty."

"""A JSON, JSON Lines, CSV or Excel file as records, each with its line."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from medpartd.errors import MedpartdError
from medpartd.sheets.file import File
from medpartd.sheets.layout import LINES_SEARCHED, Row, find_header
from medpartd.suites.importing.fields import KNOWN_NAMES, plain_name
from medpartd.suites.question_file import MAX_QUESTIONS
from medpartd.suites.user_file import check_size, json_decoder, read_text

_JSON, _TEXT, _EXCEL = (".json", ".jsonl", ".ndjson"), (".csv", ".tsv", ".txt"), (".xlsx", ".xlsm")
_GAP = re.compile(r"[\s,\ufeff]*")
_EXCEL_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL)!)")


@dataclass(frozen=True)
class Record:
    line: int
    values: dict[str, Any]


def read_records(path: Path, sheet: str | None = None) -> list[Record]:
    suffix = path.suffix.lower()
    check_size(path)
    if sheet and suffix not in _EXCEL:
        raise MedpartdError("--sheet is for an Excel workbook", file=path)
    if suffix in _JSON:
        found = _from_json(path)
    elif suffix in _TEXT:
        from medpartd.sheets.csv_file import CsvFile

        file = CsvFile(File(path), KNOWN_NAMES)
        found = _from_rows(file.header, file.rows())
    elif suffix in _EXCEL:
        found = _from_workbook(path, sheet)
    else:
        raise MedpartdError(f"save it as one of {', '.join((*_JSON, *_TEXT, *_EXCEL))}", file=path)
    records = list(islice(found, MAX_QUESTIONS + 1))
    if len(records) > MAX_QUESTIONS:
        raise MedpartdError(f"more than the limit of {MAX_QUESTIONS:,} questions; split it", file=path)
    if not records:
        raise MedpartdError("the file holds no questions", file=path)
    return records


def _from_json(path: Path) -> Iterator[Record]:
    """Objects in a list or one after another, whatever the file is called."""
    text, line, counted = read_text(path), 1, 0

    def after_gap(position: int) -> int:
        return next(_GAP.finditer(text, position)).end()

    decoder = json_decoder(path, lambda: line)
    at = after_gap(0)
    in_list = text.startswith("[", at)
    at += in_list
    while (at := after_gap(at)) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if in_list and text[at] == "]":
            in_list, at = False, at + 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            message = f"not valid JSON ({getattr(error, 'msg', 'nested too deeply')})"
            raise MedpartdError(message, file=path, line=getattr(error, "lineno", line)) from None
        if not isinstance(value, dict):
            message = 'each question must be one JSON object, like {"question": "...", "sql": "SELECT ..."}'
            raise MedpartdError(message, file=path, line=line)
        yield Record(line, value)
    if in_list:
        raise MedpartdError("the list has no closing `]`, so the file is cut short", file=path, line=line)


def _from_workbook(path: Path, wanted: str | None) -> Iterator[Record]:
    from medpartd.sheets.workbook import read_workbook

    sheets = read_workbook(path)
    if wanted is None:
        names = [name for name, rows in sheets.items() if _has_known_header(rows)] or list(sheets)[:1]
    else:
        names = [name for name in sheets if name.casefold() == wanted.casefold()]
    if len(names) != 1:
        raise MedpartdError(f"choose a sheet with --sheet: {', '.join(names or sheets)}", file=path)
    rows = sheets[names[0]]
    header = find_header(rows[:LINES_SEARCHED], str(path), KNOWN_NAMES)
    for record in _from_rows(header, (row for row in rows if row.line > header.line)):
        for name, value in record.values.items():
            if plain_name(name) in KNOWN_NAMES and _EXCEL_ERROR.fullmatch(value):
                raise MedpartdError(f"the cell holds {value}", file=path, line=record.line, column=name)
        yield record


def _has_known_header(rows: list[Row]) -> bool:
    return any(
        sum(plain_name(cell) in KNOWN_NAMES for cell in row.cells) > 1 for row in rows[:LINES_SEARCHED]
    )


def _from_rows(header: Row, rows: Iterable[Row]) -> Iterator[Record]:
    for row in rows:
        if row.cells != header.cells:  # as where two sheets were pasted together
            cells = [*row.cells, *[""] * len(header.cells)]
            yield Record(
                row.line, {name: cell for name, cell in zip(header.cells, cells, strict=False) if name}
            )

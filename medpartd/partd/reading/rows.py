"""Splitting a block's lines into fields. One line is one row, as in every CMS file."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from medpartd.errors import MedpartdError
from medpartd.partd.reading.header import Header
from medpartd.sheets.blocks import LineBlock
from medpartd.sheets.layout import wrong_width

# Text is kept as dictionaries: tidying and writing then touch each distinct value once, not each row.
TEXT = pa.dictionary(pa.int32(), pa.string())
ARROW_TYPES = {"STRING": TEXT, "INT64": pa.int64(), "FLOAT64": pa.float64()}


@dataclass(frozen=True)
class ParsedRows:
    """Number columns are typed where every value was plain, and text otherwise."""

    columns: dict[str, pa.Array]
    lines: Sequence[int]  # each row's line in the file
    undecodable: Sequence[int]  # lines where a byte that is not UTF-8 was replaced


def read_rows(block: LineBlock, header: Header, file: str) -> ParsedRows:
    undecodable: list[int] = []
    lines: Sequence[int] = range(block.first_line, block.first_line + block.lines)
    columns = _parse(block.data, header, len(lines), typed=True)
    if columns is None or columns[header.table.key[1]].null_count:
        data, undecodable = _as_utf8(block)
        padding = b' \t"' + header.separator.encode()
        kept = {at: line for at, line in zip(lines, data.split(b"\n"), strict=False) if line.strip(padding)}
        lines = list(kept)
        columns = _parse(b"\n".join([*kept.values(), b"\n"]), header, len(lines), typed=False)
        if columns is None:
            raise _misshapen(kept, header, file)
    return ParsedRows(columns, lines, undecodable)


def _as_utf8(block: LineBlock) -> tuple[bytes, list[int]]:
    if block.data.isascii() or (mended := block.data.decode(errors="replace").encode()) == block.data:
        return block.data, []
    pairs = zip(block.data.split(b"\n"), mended.split(b"\n"), strict=True)
    return mended, [at for at, (before, after) in enumerate(pairs, block.first_line) if before != after]


def _parse(data: bytes, header: Header, rows: int, *, typed: bool) -> dict[str, pa.Array] | None:
    types = {
        column.name: ARROW_TYPES[column.type] if typed else TEXT
        for column in header.table.columns
        if column.name in header.names and not column.name.endswith("_norm")
    }
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=header.names),
            pyarrow.csv.ParseOptions(delimiter=header.separator),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[""],  # not `Na` or `Null`, which are surnames
                strings_can_be_null=True,
                check_utf8=False,  # done below, once for each distinct value and not for each row
            ),
            memory_pool=pa.system_memory_pool(),  # Arrow's own would fetch new pages for each block
        )
        columns = {
            name: table[name].chunk(0) if table[name].num_chunks == 1 else table[name].combine_chunks()
            for name in types
        }
        for column in columns.values():
            if column.type == TEXT:
                column.dictionary.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return None if table.num_rows != rows or _ends_inside_quotes(table) else columns


def _ends_inside_quotes(table: pa.Table) -> bool:
    """Only the last row needs this: an open quote in any other swallows a line, and the count shows it."""
    return any("\n" in str(column[-1]) for column in table.columns if len(column))


def _misshapen(lines: dict[int, bytes], header: Header, file: str) -> MedpartdError:
    width = len(header.names)
    for number, line in lines.items():
        try:
            fields = next(csv.reader([line.decode() + "\n"], delimiter=header.separator))
        except csv.Error as error:
            return MedpartdError(str(error), file=file, line=number)
        if fields[-1].endswith("\n"):
            at = len(fields) - 1
            column = header.spelled[at] if at < width and header.spelled[at] else at + 1
            cause = "a quote opens here and does not close on this line"
            return MedpartdError(cause, file=file, line=number, column=column)
        if len(fields) != width:
            return wrong_width(len(fields), header.spelled, header.separator, file, number)
    return MedpartdError("the rows from here on are not valid CSV", file=file, line=min(lines, default=None))

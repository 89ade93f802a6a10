"""A declared table's CSV files as one table in DuckDB: first as text, then with its types."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from medpartd.databases.embedded.declared_files import DeclaredFiles
from medpartd.databases.embedded.readings import COMMA, Reading
from medpartd.databases.embedded.text_column import BadColumn, TextColumn
from medpartd.databases.googlesql.types import duckdb_name
from medpartd.databases.protocol import DeclaredColumn
from medpartd.errors import MedpartdError
from medpartd.sheets.csv_file import CsvFile
from medpartd.sheets.file import File

_TEXT, _BATCH = duckdb_name("csv text"), "csv batch"
_PLACES_PER_FILE = 2**40  # a place is a file's number and a line, in one integer


@contextmanager
def typed_csv(
    db: duckdb.DuckDBPyConnection, files: DeclaredFiles, declared: Sequence[DeclaredColumn]
) -> Iterator[tuple[list[str], str]]:
    """The names of the columns, and a subquery of their values that holds within the block."""
    by_name = {column.name.lower(): column for column in declared}
    try:
        names, separators = _load_text(db, files, by_name)
        points_may_group = ";" in separators or any(column.format == COMMA for column in declared)
        if names[0] and not by_name.get(names[0].lower(), DeclaredColumn("")).type:
            _refuse_total_row(db, files, names[0])
        values = {}
        for at, written in enumerate(names):
            source, name = f"SELECT c{at} AS cell, place FROM {_TEXT}", written or f"column{at}"
            if written or db.execute(f"{source} WHERE cell IS NOT NULL LIMIT 1").fetchone():
                declaration = by_name.get(name.lower(), DeclaredColumn(name))
                reading = _reading(TextColumn(db, source, declaration, points_may_group), files)
                values[name] = f"{reading.sql_over(f'c{at}') if reading else f'c{at}'} AS v{at}"
        yield list(values), f"(SELECT {', '.join(values.values())} FROM {_TEXT})"
    finally:
        db.execute(f"DROP TABLE IF EXISTS {_TEXT}")
        db.unregister(_BATCH)


def _reading(column: TextColumn, files: DeclaredFiles) -> Reading | None:
    name = column.declared.name
    try:
        return column.reading()
    except BadColumn as bad:
        if bad.place is None:
            raise MedpartdError(f"the column `{name}` is declared wrongly: {bad.cause}") from None
        number, line = divmod(bad.place, _PLACES_PER_FILE)
        raise MedpartdError(bad.cause, file=files.paths[number], line=line, column=name) from None


def _refuse_total_row(db: duckdb.DuckDBPyConnection, files: DeclaredFiles, first_column: str) -> None:
    last_rows = f"SELECT max(place) FROM {_TEXT} GROUP BY place // {_PLACES_PER_FILE}"
    is_total = "regexp_full_match(c0, '(?i)(grand )?totals?:?')"
    found = db.execute(f"SELECT place FROM {_TEXT} WHERE {is_total} AND place IN ({last_rows})").fetchone()
    if found:
        number, line = divmod(found[0], _PLACES_PER_FILE)
        raise MedpartdError(
            "the last row looks like a total, which would double every sum. Delete it; or, to keep it, "
            f"declare `columns: {{{first_column}: {{type: STRING}}}}`.",
            file=files.paths[number],
            line=line,
        )


def _load_text(
    db: duckdb.DuckDBPyConnection, files: DeclaredFiles, known: Collection[str]
) -> tuple[list[str], set[str]]:
    """Gives the names of the columns, as the first file spells them, and the files' separators."""
    names: list[str] = []
    separators = set()
    for number, path in enumerate(files.paths):
        file = CsvFile(File(path), known)
        separators.add(file.separator)
        in_header = {name.lower() for name in file.header.cells}
        partition = {
            key: value for key, value in files.partition_of(path).items() if key.lower() not in in_header
        }
        own = [*file.header.cells, *partition]
        if not names:
            names, fields = own, ", ".join(f"c{at} TEXT" for at in range(len(own)))
            db.execute(f"CREATE TEMP TABLE {_TEXT} (place BIGINT, {fields})")
        order = _order(own, names, files.paths[0], file)
        for lines, columns in file.batches():
            columns += [pa.repeat(value, len(lines)) for value in partition.values()]
            db.register(_BATCH, pa.table({"line": lines, **{f"c{at}": columns[at] for at in order}}))
            place = f"line + {number * _PLACES_PER_FILE}"
            db.execute(f"INSERT INTO {_TEXT} SELECT {place}, * EXCLUDE line FROM {duckdb_name(_BATCH)}")
    return names, separators


def _order(own: list[str], wanted: list[str], first: Path, file: CsvFile) -> list[int]:
    """Where each of the table's columns is in this file."""
    have, want = ([name.lower() or f"column{at}" for at, name in enumerate(each)] for each in (own, wanted))
    if odd := min(set(have) ^ set(want), default=None):
        raise MedpartdError(
            f"it {'has' if odd in have else 'lacks'} the column `{odd}`, unlike {first}. A table's files "
            "need the same columns.",
            file=file.file.path,
            line=file.header.line,
        )
    positions = {name: at for at, name in enumerate(have)}
    return [positions[name] for name in want]

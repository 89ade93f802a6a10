"""One CSV file to one Parquet file, in a single pass that also checks, counts and hashes it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from medpartd.databases.protocol import Table
from medpartd.errors import MedpartdError
from medpartd.partd.events import BytesDone, Note, Notify
from medpartd.partd.manifest import Origin, Part
from medpartd.partd.reading.header import find_header
from medpartd.partd.reading.keys import Hashes, KeyLog, hash_keys
from medpartd.partd.reading.rows import ParsedRows, read_rows
from medpartd.partd.reading.sources import SourceFile
from medpartd.partd.reading.values import schema_of, typed_table
from medpartd.sheets.blocks import LineBlock, map_in_order, read_blocks
from medpartd.sheets.file import File, new_content_hash


@dataclass(frozen=True)
class _Batch:
    rows: ParsedRows
    table: pa.Table
    hashes: Hashes


def convert(source: SourceFile, folder: Path, notify: Notify) -> tuple[Part, Path]:
    target = folder / f"{source.table}-{source.year}.parquet"
    file, table = source.file, source.header.table
    origin = Origin(name=file.names[0], bytes=file.path.stat().st_size, stamp=file.stamp())
    content, keys = new_content_hash(), KeyLog(source)
    done = rows = claims = mended = first_mended = 0
    cost = 0.0
    generic_names: set[str] = set()

    def on_read(piece: bytes) -> None:
        nonlocal done
        content.update(piece)
        done += len(piece)
        notify(BytesDone(origin.name, done, file.plain_size))

    with _writer(target, table) as writer:
        for batch in _batches(source, on_read):
            writer.write_table(batch.table)
            keys.add(batch.hashes)
            rows += len(batch.rows.lines)
            counted = _counted_once(batch.table)
            claims += pc.sum(counted["tot_clms"], min_count=0).as_py()
            cost += pc.sum(counted["tot_drug_cst"], min_count=0).as_py()
            if "gnrc_name" in batch.rows.columns:
                generic_names.update(batch.table["gnrc_name_norm"].chunk(0).dictionary.to_pylist())
            mended += len(batch.rows.undecodable)
            first_mended = first_mended or min(batch.rows.undecodable, default=0)

    if file.stamp() != origin.stamp:
        raise MedpartdError("it changed while it was read. Load it again once it is whole.", file=str(file))
    if not rows:
        raise MedpartdError("it has a header and no rows", file=str(file))
    keys.require_unique((batch.table, batch.rows.lines, batch.hashes) for batch in _batches(source))
    if (written := pq.read_metadata(target).num_rows) != rows:
        raise MedpartdError(f"it has {rows:,} rows, but {written:,} were written", file=str(file))
    if mended:
        more = f" and {mended - 1:,} more" if mended > 1 else ""
        notify(Note(f"{file}, line {first_mended}{more}: replaced a byte that is not valid UTF-8 by \ufffd."))
    part = Part.of_file(
        target,
        table=source.table,
        year=source.year,
        rows=rows,
        content=content.hexdigest(),
        origin=origin,
        claims=claims,
        cost=round(cost, 2),
        generic_names=sorted(generic_names),
    )
    return part, target


def count_rows(file: File, table: str) -> int:
    """The rows of a file that must be `table`'s, each with all its fields; values are not examined."""
    header = find_header(file.head(), str(file))
    if header.table.short_name != table:
        raise MedpartdError(f"it has the columns of {header.table.short_name}, not {table}", file=str(file))
    blocks = read_blocks(file, header.end, header.line + 1)
    return sum(map_in_order(lambda block: len(read_rows(block, header, str(file)).lines), blocks))


def _batches(source: SourceFile, on_read: Callable[[bytes], object] = len) -> Iterator[_Batch]:
    def prepare(block: LineBlock) -> _Batch | None:
        rows = read_rows(block, source.header, str(source.file))
        if not rows.lines:
            return None
        table = typed_table(rows, source)
        return _Batch(rows, table, hash_keys(table, source.header.table.key[1:]))

    blocks = read_blocks(source.file, source.header.end, source.header.line + 1, on_read)
    return filter(None, map_in_order(prepare, blocks))


def _counted_once(table: pa.Table) -> pa.Table:
    """The rows that add up to the national total."""
    if "prscrbr_geo_lvl" not in table.column_names:
        return table
    return table.select(["tot_clms", "tot_drug_cst"]).filter(pc.equal(table["prscrbr_geo_lvl"], "National"))


def _writer(target: Path, table: Table) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        target,
        schema_of(table),
        compression="zstd",
        # Costs and days' supply repeat too seldom to gain by a dictionary.
        use_dictionary=[column.name for column in table.columns if not re.search("cst|suply", column.name)],
        write_batch_size=2**16,
        max_rows_per_page=2**20,  # each page sets up zstd anew
        # Rows come in NPI order, so the ranges of other columns would let a query skip nothing.
        write_statistics=list(table.key[:2]),
        store_schema=False,  # readers get plain strings
        memory_pool=pa.system_memory_pool(),
    )

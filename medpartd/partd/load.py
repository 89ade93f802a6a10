"""A load: every file is converted and checked first, then all are put in place together."""

import json
import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from medpartd.databases.bigquery import client
from medpartd.databases.opening import Connect
from medpartd.databases.protocol import Table
from medpartd.errors import MedpartdError
from medpartd.partd.dataset import Dataset, open_store
from medpartd.partd.download import downloaded
from medpartd.partd.drug_classes import drug_class_rows
from medpartd.partd.events import FileDone, Note, Notify, ask_consent, ignore
from medpartd.partd.manifest import Manifest, Part, rows_digest
from medpartd.partd.reading.convert import convert
from medpartd.partd.reading.sources import SourceFile, find_sources
from medpartd.partd.states import STATES
from medpartd.partd.store import Store
from medpartd.partd.tables import DRUG_CLASS, STATE
from medpartd.project import Project

logger = logging.getLogger(__name__)

# CMS's re-issues move a count by far less than this.
_FAR_FEWER = 0.9


@dataclass(frozen=True)
class LoadedPart:
    part: Part
    changed: bool


@dataclass(frozen=True)
class LoadResult:
    dataset: Dataset
    parts: list[LoadedPart]


def load_files(
    project: Project,
    paths: Sequence[Path] = (),
    *,
    year: int | None = None,
    only_tables: Collection[str] = (),
    only_years: Collection[int] = (),
    yes: bool = False,
    connect: Connect = client.connect,
    notify: Notify = ignore,
) -> LoadResult:
    """Load files or folders, by default the downloads, into the real or the synthetic store, as they belong.

    `year` is that of files whose names lack one. `yes` consents to a risk, such as far fewer rows in a year.
    """
    sources = [
        source
        for source in find_sources(paths or [downloaded(project)], year, notify)
        if (not only_tables or source.table in only_tables) and (not only_years or source.year in only_years)
    ]
    if not sources:
        tables, years = " or ".join(only_tables) or "data", ", ".join(map(str, only_years)) or "any year"
        raise MedpartdError(f"None of the files holds {tables} for {years}.")
    return _load(open_store(project, connect, sources[0].kind), sources, yes, notify)


def build_derived_tables(store: Store, notify: Notify = ignore) -> LoadResult:
    """Bring `drug_class` and `state` up to date without reading any file. Every load does so too."""
    return _load(store, [], False, notify)


def _load(store: Store, sources: Sequence[SourceFile], yes: bool, notify: Notify) -> LoadResult:
    try:
        with store.loading(notify) as scratch:
            before = store.manifest()
            files = dict(_convert_changed(store, before, sources, scratch, notify))
            if files:
                _ask_about(_shrinking(before, files), yes, notify)
                _ask_about(store.risk_of(files), yes, notify)
            files |= _write_derived(store, before.with_parts(files), scratch)
            after = before.with_parts(files)
            if files:
                logger.info("Storing %s", ", ".join(part.label for part in files))
                store.commit(after, files)
                # In a shared store, another machine's year may have landed meanwhile.
                after = store.manifest()
                if rebuilt := _write_derived(store, after, scratch):
                    after = after.with_parts(rebuilt)
                    store.commit(after, rebuilt)
                    files |= rebuilt
    except OSError as error:
        raise MedpartdError(f"The load failed, and the earlier data is unchanged: {error}") from error
    given = {(source.table, source.year) for source in sources}
    touched = (part for part in after.parts if part.year is None or (part.table, part.year) in given)
    loaded = [LoadedPart(part, part in files) for part in sorted(touched, key=lambda part: part.year is None)]
    for one in loaded:
        notify(FileDone(one.part.label, one.part.rows, "loaded" if one.changed else "unchanged"))
    return LoadResult(Dataset(store), loaded)


def _intact_part(store: Store, manifest: Manifest, table: str, year: int | None) -> Part | None:
    part = manifest.find(table, year)
    return part if part and not store.damage(part, thorough=True) else None


def _convert_changed(
    store: Store, manifest: Manifest, sources: Sequence[SourceFile], scratch: Path, notify: Notify
) -> Iterator[tuple[Part, Path]]:
    for source in sources:
        held = _intact_part(store, manifest, source.table, source.year)
        if held and _came_from(held, source):
            logger.info("%s is unchanged since it was loaded", source.file)
            continue
        logger.info("Converting %s, as %s %d", source.file, source.table, source.year)
        part, path = convert(source, scratch, notify)
        if not held or held.content != part.content:
            yield part, path


def _came_from(part: Part, source: SourceFile) -> bool:
    file = source.file
    if part.origin is None or part.origin.bytes != file.path.stat().st_size:
        return False
    return part.origin.stamp == file.stamp() or part.content == file.content_hash()


def _shrinking(manifest: Manifest, parts: Collection[Part]) -> str | None:
    shrinking = [
        f"{new.label} from {old.rows:,} rows to {new.rows:,}"
        for new in parts
        if (old := manifest.find(new.table, new.year)) and new.rows < old.rows * _FAR_FEWER
    ]
    return f"This load would shrink {', and '.join(shrinking)}." if shrinking else None


def _ask_about(risk: str | None, yes: bool, notify: Notify) -> None:
    if risk is None:
        return
    if yes:
        notify(Note(risk))
    elif not ask_consent(f"{risk} Go ahead?", notify):
        raise MedpartdError(f"{risk} Nothing was loaded; set `yes` to go ahead.")


def _write_derived(store: Store, manifest: Manifest, scratch: Path) -> dict[Part, Path]:
    generic_names = (name for part in manifest.parts for name in part.generic_names)
    files = {}
    for table, values in ((DRUG_CLASS, drug_class_rows(generic_names)), (STATE, STATES)):
        rows = _as_arrow(table, values)
        content = rows_digest(rows.to_pylist())
        held = _intact_part(store, manifest, table.short_name, None)
        if not held or held.content != content:
            path = scratch / f"{table.short_name}.parquet"
            pq.write_table(rows, path, compression="zstd")
            files[Part.of_file(path, table=table.short_name, rows=rows.num_rows, content=content)] = path
    return files


def _as_arrow(table: Table, rows: Sequence[Sequence[object]]) -> pa.Table:
    """By way of JSON: given Python values, Arrow imports pandas, which takes longer than a small load."""
    schema = pa.schema((column.name, column.type.lower()) for column in table.columns)
    lines = "\n".join(json.dumps(dict(zip(schema.names, row, strict=True))) for row in rows)
    options = pyarrow.json.ParseOptions(explicit_schema=schema)
    return pyarrow.json.read_json(pa.BufferReader(f"{lines}\n".encode()), parse_options=options)

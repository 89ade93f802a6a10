"""Which files a load was given, and for each its table, its year and whether it is synthetic."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from medpartd.errors import MedpartdError
from medpartd.partd.events import Note, Notify, ignore
from medpartd.partd.reading.header import Header, NotPartD, find_header, split
from medpartd.partd.sample import SYNTHETIC_MARKS
from medpartd.partd.tables import data_years
from medpartd.project import StoreKind
from medpartd.sheets.file import File, is_wanted, reading

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_DATA_YEAR = re.compile(r"(?<![a-z])DY(?:20)?(\d\d)(?!\d)", re.IGNORECASE)
# A year on its own, and not part of a date or of a span of years.
_BARE_YEAR = re.compile(r"(?<![^_ -])(?<!\d[_ -])(20\d\d)(?![_.-]?\d\d|[^_ .-])")


@dataclass(frozen=True)
class SourceFile:
    file: File
    header: Header
    year: int
    kind: StoreKind

    @property
    def table(self) -> str:
        return self.header.table.short_name


def find_sources(paths: Sequence[Path], year: int | None = None, notify: Notify = ignore) -> list[SourceFile]:
    """Reads only the start of each file. All are real or all synthetic, and no two share a table-year."""
    found: dict[tuple[str, int], SourceFile] = {}
    for path in paths:
        for file in _files_under(path):
            try:
                source = _identify(file, year)
            except NotPartD:
                if file == File(path) or any(_DATA_YEAR.search(name) for name in file.names[:1]):
                    raise
                notify(Note(f"Passed over {file}: it is not a Part D Prescribers file."))
                continue
            other = found.setdefault((source.table, source.year), source)
            if other.kind != source.kind:
                raise _mixed([other, source])
            if not (other.file.path.samefile(file.path) and other.file.member == file.member):
                raise MedpartdError(
                    f"Two files are both {source.table} for {source.year}: {other.file} and {file}. Load one."
                )
    if not found:
        raise MedpartdError(f"Found no Part D Prescribers file in {', '.join(map(str, paths))}.")
    if len({source.kind for source in found.values()}) > 1:
        raise _mixed(found.values())
    return sorted(found.values(), key=lambda source: (source.year, source.table))


def _mixed(sources: Iterable[SourceFile]) -> MedpartdError:
    one = {source.kind: source.file for source in sources}
    return MedpartdError(
        f"Synthetic and real data never mix: {one['synthetic']} is synthetic and {one['real']} is not. "
        "Load them separately."
    )


def _files_under(path: Path) -> Iterator[File]:
    if path.is_dir():
        for inner in sorted(path.rglob("*")):
            if is_wanted(inner.relative_to(path), (*_TEXT_SUFFIXES, ".gz", ".zip")) and not inner.is_dir():
                yield from _files_under(inner)
    elif not path.is_file():
        raise MedpartdError("no such file or folder", file=path)
    elif path.suffix.lower() == ".zip":
        with reading(File(path)), zipfile.ZipFile(path) as archive:
            members = sorted(archive.namelist())
        yield from (File(path, member) for member in members if is_wanted(PurePath(member), _TEXT_SUFFIXES))
    else:
        yield File(path)


def _identify(file: File, given_year: int | None) -> SourceFile:
    head = file.head()
    header = find_header(head, str(file))
    first_row = next((line for line in head[header.end :].splitlines() if line.strip(b' ,;\t|"')), b" ")
    values = dict(zip(header.names, split(first_row, header.separator), strict=False))
    synthetic = any("SYNTHETIC" in name.upper() for name in file.names) or any(
        values.get(column, "").strip() == mark for column, mark in SYNTHETIC_MARKS.items()
    )
    return SourceFile(file, header, _year_of(file, given_year), "synthetic" if synthetic else "real")


def _year_of(file: File, given: int | None) -> int:
    stated = next((2000 + int(match[1]) for name in file.names if (match := _DATA_YEAR.search(name))), None)
    if stated and given is not None and stated != given:
        raise MedpartdError(f"its name says data year {stated}, but --year says {given}", file=str(file))
    bare = next((found for name in file.names if (found := set(_BARE_YEAR.findall(name)))), set())
    year = given if given is not None else stated or (int(bare.pop()) if len(bare) == 1 else None)
    if year is None:
        raise MedpartdError(
            "its year is unknown. Keep CMS's name (with DY24 or _2024 in it), or pass --year.", file=str(file)
        )
    years = data_years()
    if year not in years:
        raise MedpartdError(
            f"{year} is no data year: they run from {years[0]} to {years[-1]}. Pass the right one as --year.",
            file=str(file),
        )
    return year

"""Writing the sample, a batch of prescribers at a time, so that memory does not grow with its size."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from medpartd.errors import MedpartdError
from medpartd.files import replacing
from medpartd.partd.sample import DEFAULT_PRESCRIBERS, DEFAULT_SEED, MAX_PRESCRIBERS, SYNTHETIC_MARKS, layout
from medpartd.partd.sample.claims import make_claims, practices_in
from medpartd.partd.sample.fields import write_header, write_rows
from medpartd.partd.sample.people import active_in, make_prescribers
from medpartd.partd.tables import DEFAULT_YEARS

_BATCH = 10_000
_ENDINGS = {"provider_drug": "NPIBN", "provider": "NPI", "geo_drug": "Geo"}
_FIRST_YEAR, _LAST_YEAR = 2013, 2035


def write_sample(
    folder: Path | str,
    prescribers: int = DEFAULT_PRESCRIBERS,
    seed: int = DEFAULT_SEED,
    years: Sequence[int] = DEFAULT_YEARS,
) -> list[Path]:
    """Write three files for each year. An earlier sample is replaced only once the new one is whole."""
    folder = Path(folder)
    if not 1 <= prescribers <= MAX_PRESCRIBERS:
        raise MedpartdError(f"A sample has 1 to {MAX_PRESCRIBERS:,} prescribers, not {prescribers:,}.")
    if seed < 0:
        raise MedpartdError(f"The seed must be 0 or more, not {seed}.")
    if not all(_FIRST_YEAR <= year <= _LAST_YEAR for year in years):
        raise MedpartdError(f"A sample's years are from {_FIRST_YEAR} to {_LAST_YEAR}.")
    if folder.exists() and not folder.is_dir():
        raise MedpartdError("this is a file; give a folder to write the sample into", file=folder)

    paths = {year: {table: folder / _file_name(table, year) for table in _ENDINGS} for year in years}
    written = [path for by_table in paths.values() for path in by_table.values()]
    for path in written:
        if path.exists() and not _is_sample(path):
            raise MedpartdError("not a synthetic sample file, so it stays; choose another folder", file=path)
    with ExitStack() as stack:
        for year, by_table in paths.items():
            scratch = {table: stack.enter_context(replacing(path)) for table, path in by_table.items()}
            _write_year(scratch, prescribers, seed, year)
    return written


def _file_name(table: str, year: int) -> str:
    return f"SYNTHETIC_MUP_DPR_RY{year % 100 + 2}_P04_V10_DY{year % 100}_{_ENDINGS[table]}.csv"


def _is_sample(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    return any(f",{mark},".encode() in start for mark in SYNTHETIC_MARKS.values())


def _write_year(paths: Mapping[str, Path], prescribers: int, seed: int, year: int) -> None:
    place_sums = 0
    with ExitStack() as stack:
        files = {table: stack.enter_context(path.open("wb")) for table, path in paths.items()}
        for table, file in files.items():
            write_header(file, table)
        for first in range(0, prescribers, _BATCH):
            numbers = np.arange(first, min(first + _BATCH, prescribers))
            practices = practices_in(active_in(make_prescribers(numbers, seed), year), year)
            if practices.empty:
                continue
            rng = np.random.default_rng([seed, first, year])
            claims = make_claims(practices, year, rng)
            write_rows(files["provider_drug"], "provider_drug", layout.provider_drug(practices, claims))
            write_rows(files["provider"], "provider", layout.provider(practices, claims, rng))
            place_sums += layout.by_place(claims)
        write_rows(files["geo_drug"], "geo_drug", layout.geo_drug(place_sums))

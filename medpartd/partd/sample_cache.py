"""The audit's synthetic samples. Each is a store of its own in the cache, apart from the user's data."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from medpartd import partd
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.partd.local_store import LocalStore
from medpartd.partd.scratch import lend_folder
from medpartd.project import Project


def sample_project(project: Project, seed: int, years: Sequence[int]) -> Project:
    """`project` on DuckDB and with another home, whose synthetic store holds this sample."""
    samples = project.home / "cache" / "samples"
    folder = samples / _generator_version()
    home = folder / "-".join(map(str, ("seed", seed, *years)))
    moved = replace(project, settings=project.settings.model_copy(update={"home": home})).embedded
    with lend_folder(samples / ".writing") as scratch:
        if not _is_whole(LocalStore(moved, "synthetic")):
            from medpartd.partd.load import load_files
            from medpartd.partd.sample.write import write_sample

            for stale in {home, *samples.glob("[!.]*")} - {folder}:
                shutil.rmtree(stale, ignore_errors=True)
            load_files(moved, write_sample(scratch, seed=seed, years=years))
    return moved


def _is_whole(store: LocalStore) -> bool:
    try:
        parts = store.manifest().parts
    except MedpartdError:
        return False
    return bool(parts) and not any(store.damage(part, thorough=False) for part in parts)


@cache
def _generator_version() -> str:
    """The code that makes a sample decides what a seed gives."""
    package = Path(partd.__file__).parent
    files = sorted([*package.glob("sample/*.*"), *package.glob("*.py")])
    return digest([file.read_bytes().hex() for file in files])

"""Checks of the rows themselves, in GoogleSQL so that they run on any warehouse."""

from collections.abc import Iterator

from medpartd.databases.protocol import Table
from medpartd.partd.checks.check import CheckFinding
from medpartd.partd.dataset import Dataset
from medpartd.partd.drug_classes import CLASS_NAMES
from medpartd.partd.manifest import CheckStatus, Part
from medpartd.partd.published import shortfall
from medpartd.partd.tables import FEWEST_SHOWN, GEO_DRUG, PROVIDER, STATE

_EXAMPLES = 5
# Grouping this many keys fits well within the embedded warehouse's caps on memory and time.
_KEYS_PER_QUERY = 8_000_000


def unique_key(dataset: Dataset, table: Table) -> Iterator[CheckFinding]:
    """No two rows have the same key."""
    key = ", ".join(name for name in table.key if name != "year")
    for part in dataset.manifest.of(table.short_name):
        for rows in _slices(dataset, table, part):
            sql = f"SELECT {key} FROM {table.name} WHERE {rows} GROUP BY {key} HAVING COUNT(*) > 1"
            if repeated := _examples(dataset, sql, part):
                yield CheckFinding(f"{part.label} has repeated keys: {repeated}")
                break


def suppressed_values(dataset: Dataset, table: Table) -> Iterator[CheckFinding]:
    """What CMS suppressed is still NULL: no count of 1 to 10, and no value beside a suppression flag."""
    rules = dict(_suppression_rules(table))
    counts = ", ".join(f"COUNTIF({condition}) AS rule_{at}" for at, condition in enumerate(rules.values()))
    for part in dataset.manifest.of(table.short_name):
        [found] = dataset.scans.rows(f"SELECT {counts} FROM {table.name} WHERE year = {part.year}", part)
        for fault, rows in zip(rules, found, strict=True):
            if rows:
                yield CheckFinding(f"{part.label}: {fault} in {rows:,} of its rows")


def known_prescribers(dataset: Dataset, table: Table) -> Iterator[CheckFinding]:
    """Every prescriber is in that year's provider table."""
    for part in dataset.manifest.of(table.short_name):
        assert part.year
        if not (providers := dataset.manifest.find(PROVIDER.short_name, part.year)):
            yield CheckFinding(f"provider {part.year} is not loaded", "warning")
            continue
        unknown = _examples(
            dataset,
            f"SELECT prscrbr_npi FROM {table.name} WHERE year = {part.year} "
            f"EXCEPT DISTINCT SELECT prscrbr_npi FROM {PROVIDER.name} WHERE year = {part.year}",
            part,
            providers,
        )
        if unknown:
            extract = dataset.kind == "real" and shortfall(PROVIDER.short_name, part.year, dataset.manifest)
            status: CheckStatus = "warning" if extract else "failed"
            yield CheckFinding(f"{part.label} has prescribers that provider lacks: {unknown}", status)


def known_states(dataset: Dataset, table: Table) -> Iterator[CheckFinding]:
    """Every state is in the state table."""
    code, known = (
        ("prscrbr_geo_cd", "state_fips") if table == GEO_DRUG else ("prscrbr_state_abrvtn", "state_abrvtn")
    )
    for part in dataset.manifest.of(table.short_name):
        unknown = _examples(
            dataset,
            f"SELECT {code} FROM {table.name} WHERE year = {part.year} AND {code} IS NOT NULL "
            f"EXCEPT DISTINCT SELECT {known} FROM {STATE.name}",
            part,
            *dataset.manifest.of(STATE.short_name),
        )
        if unknown:
            yield CheckFinding(f"{part.label} has unknown values of {code}: {unknown}")


def no_empty_class(dataset: Dataset, table: Table) -> Iterator[CheckFinding]:
    """Every drug class has at least one of the loaded drugs."""
    sql = f"SELECT DISTINCT c.drug_class FROM {table.name} AS c"
    filled = {name for (name,) in dataset.scans.rows(sql, *dataset.manifest.of(table.short_name))}
    if empty := [name for name in CLASS_NAMES if name not in filled]:
        complete = dataset.loaded and not dataset.partial
        yield CheckFinding(f"no loaded drug is in {', '.join(empty)}", "failed" if complete else "warning")


def _suppression_rules(table: Table) -> Iterator[tuple[str, str]]:
    """Each fault in words, and as a condition."""
    names = [column.name for column in table.columns]
    yield "tot_benes is 0 in place of NULL", "tot_benes = 0"
    for name, following in zip(names, [*names[1:], ""], strict=True):
        if name.endswith(("_clms", "_benes", "_cnt")):
            yield f"{name} is 1 to {FEWEST_SHOWN - 1}", f"{name} BETWEEN 1 AND {FEWEST_SHOWN - 1}"
        if name.endswith("prsn_flag"):  # CMS puts each flag just before the count that it hides
            yield (
                f"{following} has a value though flagged",
                f"{name} IN ('*', '#') AND {following} IS NOT NULL",
            )


def _slices(dataset: Dataset, table: Table, part: Part) -> list[str]:
    """Conditions that split a large part by NPI, so equal keys stay together. Billed scans are not split."""
    rows = f"year = {part.year}" if part.year else "TRUE"
    count = min(part.rows // _KEYS_PER_QUERY + 1, 10)
    if count == 1 or "prscrbr_npi" not in table.key or dataset.database.max_bytes_billed:
        return [rows]
    return [f"{rows} AND MOD(ASCII(RIGHT(prscrbr_npi, 1)), {count}) = {at}" for at in range(count)]


def _examples(dataset: Dataset, sql: str, *reads: Part) -> str:
    rows = dataset.scans.rows(f"SELECT * FROM ({sql}) ORDER BY 1 LIMIT {_EXAMPLES + 1}", *reads)
    shown = ", ".join(" / ".join(map(str, row)) for row in rows[:_EXAMPLES])
    return f"{shown} and more" if len(rows) > _EXAMPLES else shown

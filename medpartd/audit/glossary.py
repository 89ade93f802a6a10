"""`glossary`: what it names exists, and its evidence holds."""

import difflib
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

from sqlglot import exp

from medpartd.audit.context import AuditContext
from medpartd.audit.data import AuditedData
from medpartd.audit.report import AuditResult, Remark
from medpartd.audit.variants import year_literals
from medpartd.databases.protocol import Table
from medpartd.errors import MedpartdError
from medpartd.judge.values import as_number, canonical, show
from medpartd.phrases import counted
from medpartd.sql.errors import QueryError
from medpartd.sql.names import quoted_table
from medpartd.sql.parsing import parse
from medpartd.suites.audit_support import RequiredRow
from medpartd.suites.glossary import Evidence, TableHint, Term
from medpartd.suites.user_file import Entry, suggestion
from medpartd.suites.yaml_file import YamlFile

_PROSE_FIELDS = ("meaning", "use_for", "avoid", "note")
_NAME = re.compile(r"(?<![\w.*])[a-z][a-z0-9]*(?:[._][a-z0-9]+)+(?![\w*])")
_NEAR_MISS = 0.85  # how alike a word and a name must be for the word to count as its misspelling


def check_glossary(audit: AuditContext) -> AuditResult:
    glossaries = audit.sharing(lambda files: files.glossary)
    if not glossaries:
        return AuditResult("the set has no glossary")
    result = AuditResult()
    for file, databases in glossaries.items():
        source = YamlFile(file)
        entries = [
            (entry, f"{file.name}, line {source.line_of((section, position))}")
            for section, listed in databases[0].suite.instructions.glossary
            for position, entry in enumerate(listed)
        ]
        names = {data: _SchemaNames(data.tables) for data in databases}
        result.add(audit.check_each(entries, partial(_check_entry, audit, names)))
    result.summary = f"{result.examined:,} {'entry' if result.examined == 1 else 'entries'} looked up"
    return result


def _check_entry(
    audit: AuditContext, databases: Mapping[AuditedData, "_SchemaNames"], placed: tuple[Entry, str]
) -> AuditResult:
    """Where databases share a glossary, an entry need only hold for one of those that it fits best."""
    entry, place = placed
    unknown = {data: list(names.problems(entry)) for data, names in databases.items()}
    fewest = min(map(len, unknown.values()))
    results = (
        _check_on(audit, data, databases[data], entry, place, problems)
        for data, problems in unknown.items()
        if len(problems) == fewest
    )
    return min(results, key=lambda result: len(result.findings))


def _check_on(
    audit: AuditContext,
    data: AuditedData,
    names: "_SchemaNames",
    entry: Entry,
    place: str,
    unknown: list[str],
) -> AuditResult:
    title = textwrap.shorten(next(value for _, value in entry), 60, placeholder="…")  # its first field
    rows = [*names.required_rows(entry), *audit.suite.audit_support.required_rows(entry)]
    problems = [*unknown, *_absent_rows(audit, data, rows)]
    result = AuditResult(examined=1)
    if evidence := getattr(entry, "evidence", None):
        if needed := _other_data_needed(data, evidence):
            result.skipped.append(Remark(title, f"Its evidence needs {needed}."))
        elif problem := _why_evidence_fails(data, evidence):
            problems.append(problem)
    result.findings = [Remark(title, f"{place}: {problem}") for problem in dict.fromkeys(problems)]
    return result


class _SchemaNames:
    """Looks up the tables and columns that an entry names, ignoring case."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = {name.lower(): table for table in tables for name in (table.short_name, table.name)}
        self._columns = sorted({column.name.lower() for table in tables for column in table.columns})

    def problems(self, entry: Entry) -> Iterator[str]:
        if isinstance(entry, Term):
            for name in (*entry.columns, *entry.values):
                yield from self._unknown_column(name)
        elif isinstance(entry, TableHint):
            yield from self._unknown_table(entry.table)
        for field in _PROSE_FIELDS:
            yield from self._misspelt_in(getattr(entry, field, None) or "")

    def required_rows(self, entry: Entry) -> Iterator[RequiredRow]:
        for name, values in entry.values.items() if isinstance(entry, Term) else ():
            if tables := self._tables_with(name):
                column = name.rpartition(".")[2].lower()
                yield from (RequiredRow(tables, {column: value}) for value in values)

    def _as_listed(self, table: str) -> str:
        """A table of the default schema is listed without it."""
        short = table.lower().rpartition(".")[2]
        is_default = short in self._tables and "." not in self._tables[short].name
        return short if is_default and table.lower() not in self._tables else table.lower()

    def _tables_with(self, name: str) -> tuple[str, ...]:
        """`name` is `column` or `table.column`."""
        qualifier, _, column = name.lower().rpartition(".")
        qualifier = self._as_listed(qualifier)
        tables = dict.fromkeys(table for key, table in self._tables.items() if qualifier in ("", key))
        return tuple(table.name for table in tables if any(c.name.lower() == column for c in table.columns))

    def _unknown_table(self, name: str) -> Iterator[str]:
        if self._as_listed(name) not in self._tables:
            yield f"there is no table `{name}`{suggestion(name, list(self._tables)) or '.'}"

    def _unknown_column(self, name: str) -> Iterator[str]:
        qualifier, _, column = name.rpartition(".")
        table = self._tables.get(self._as_listed(qualifier))
        if qualifier and not table:
            yield from self._unknown_table(qualifier)
        elif not self._tables_with(name):
            known = [each.name.lower() for each in table.columns] if table else self._columns
            lack = f"{table.short_name} has no" if table else "no table has a"
            yield f"{lack} column `{column}`{suggestion(column, known) or '.'}"

    def _misspelt_in(self, prose: str) -> Iterator[str]:
        """An unknown word may be the writer's own, so it counts only if it nearly spells a name."""
        known = [*self._columns, *self._tables]
        for word in _NAME.findall(prose):
            qualifier, _, last = word.rpartition(".")
            if word in known:
                continue
            if qualifier in self._tables:
                yield from self._unknown_column(word)
            elif any(name.startswith(f"{qualifier}.") for name in self._tables):
                yield from self._unknown_table(word)
            elif last not in known and (close := difflib.get_close_matches(last, known, 1, _NEAR_MISS)):
                yield f"there is no table or column `{last}`; did you mean `{close[0]}`?"


def _absent_rows(audit: AuditContext, data: AuditedData, rows: Sequence[RequiredRow]) -> Iterator[str]:
    by_name = {table.name: table for table in data.tables}
    for names, group in groupby(rows, lambda row: row.tables):
        try:
            yield from _absent_from(
                audit.data_then_stand_in(data),
                [by_name[name] for name in names],
                [row.values for row in group],
            )
        except QueryError as error:
            yield f"its values cannot be looked up: {error}"


def _absent_from(
    sources: Iterable[AuditedData], tables: Sequence[Table], missing: Sequence[Mapping[str, str]]
) -> Iterator[str]:
    """Data that is only partly loaded lacks many true values, so a value in its stand-in counts too."""
    searched = []
    for data in sources:
        searched.append(data.name)
        for table in tables:
            counts = data.row(_count_rows(table, missing, data.dialect))
            missing = [values for values, count in zip(missing, counts, strict=True) if not count]
            if not missing:
                return
    names = " or ".join(table.short_name for table in tables)
    for values in missing:
        described = " with ".join(f"{column} {show(value)}" for column, value in values.items())
        yield f"no row of {names} has {described}, in {' or '.join(searched)}."


def _count_rows(table: Table, wanted: Sequence[Mapping[str, str]], dialect: str) -> str:
    """A query that counts, for each of `wanted`, the table's rows that have those values."""
    columns = {column.name.lower(): column for column in table.columns}

    def has(name: str, value: str) -> exp.Expr:
        column = columns[name]
        # Other dialects read a text as the column's type by themselves, and know types that CAST does not.
        literal: exp.Expr = exp.Literal.string(value)
        if dialect == "bigquery":
            literal = exp.TryCast(this=literal, to=exp.DataType.build(column.type, dialect=dialect, udt=True))
        elif value.lower() in ("true", "false") and re.search("bool|int|bit", column.type, re.I):
            literal = exp.Boolean(this=value.lower() == "true")
        return exp.column(column.name, table="t", quoted=True).eq(literal)

    tests = (exp.and_(*(has(name, value) for name, value in values.items())) for values in wanted)
    counts = (exp.Count(this=exp.case().when(test, "1")) for test in tests)
    return exp.select(*counts).from_(f"{quoted_table(table.name, dialect)} t", dialect=dialect).sql(dialect)


def _other_data_needed(data: AuditedData, evidence: Evidence) -> str | None:
    """The data that the evidence is about, if that is not the data at hand."""
    if evidence.data == "real" and not data.info.is_full_and_real:
        return "the full real data"
    if evidence.data == "synthetic" and data.info.store != "synthetic":
        return "the synthetic data"
    try:
        years = {int(each.name[:4]) for each in year_literals(parse(evidence.sql, data.dialect))}
    except MedpartdError:
        return None  # running it reports the error
    absent = years.difference(data.years)
    return f"the data of {min(absent)}" if data.years and absent else None


def _why_evidence_fails(data: AuditedData, evidence: Evidence) -> str | None:
    try:
        table = data.query(evidence.sql)
    except QueryError as error:
        return f"its evidence does not run: {error}"
    if table.shape != (1, 1):
        shape = f"{counted(table.num_rows, 'row')} of {counted(table.num_columns, 'column')}"
        return f"its evidence must give one cell, not {shape}."
    cell = table.column(0)[0].as_py()
    found, claimed = as_number(cell), as_number(evidence.value.replace(",", ""))
    if isinstance(cell, str) or found is None or claimed is None:
        holds = cell is not None and canonical(str(cell)) == canonical(evidence.value)
    else:
        holds = math.isclose(found, claimed, abs_tol=evidence.tolerance * abs(claimed))
    return None if holds else f"its evidence gives {show(cell)}, not {evidence.value}."

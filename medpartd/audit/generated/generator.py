"""Makes the rows: real values and planted ones, dealt anew within the rules that the real rows keep."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from itertools import combinations, permutations
from typing import Any

from medpartd.audit.generated.drawing import Bundle, Drawing
from medpartd.audit.generated.planting import invented, planted
from medpartd.audit.generated.reading import Constant, Reading, TableColumn
from medpartd.audit.generated.real_rows import RealRows, Row, Tables, cells
from medpartd.audit.generated.references import Reference, TableLinks
from medpartd.audit.generated.stand_ins import literal
from medpartd.sql.errors import QueryError

_ROWS_TO_TRUST_A_PAIR = 50


class Generator:
    def __init__(
        self, reading: Reading, real_rows: Callable[[str], RealRows], dialect: str, today: date | None
    ) -> None:
        self._reading, self._dialect, self._today = reading, dialect, today
        self._real_rows = real_rows
        self.links = TableLinks(reading, real_rows)
        self._names = self.links.names
        for table, names in self._names.items():
            names += [] if names else [next(iter(real_rows(table).columns))]
        self._constants = self._spread_constants()
        self._bundles = {table: list(self._bundles_of(table)) for table in self._names}
        self._unique = {table: list(self._unique_columns(table)) for table in self._names}

    @property
    def columns(self) -> Mapping[str, Sequence[str]]:
        """Of the tables that the queries read."""
        return {table: self._names[table] for table in self._reading.tables}

    def tables(self, seed: int) -> Tables:
        drawing, parents = Drawing(self._reading, seed), {each.parent for each in self.links.references}
        tables = {
            table: self._rows(table, drawing.row_count(is_parent=table in parents), drawing)
            for table in self._names
        }
        for reference in self.links.parents_first():
            self._link(reference, tables, drawing)
        for table, rows in tables.items():
            for names in self._unique[table]:
                rows[:] = {
                    key if None not in (key := cells(row, names)) else id(row): row for row in rows
                }.values()
        return self.links.without_orphans(tables)

    def _spread_constants(self) -> dict[TableColumn, list[Constant]]:
        constants: dict[TableColumn, list[Constant]] = defaultdict(list)
        for column, own in self._reading.constants.items():
            constants[self.links.root(column)] += own
        return constants

    def _bundles_of(self, table: str) -> Iterator[Bundle]:
        real = self._real_rows(table)
        free = [name for name in self._names[table] if name not in self.links.referring(table)]
        keys = {name for each in self.links.references if each.parent == table for name in each.keys}
        keys |= set(map(str.lower, real.table.key))
        unique = [name for name in free if not real.columns[name].repeats]
        identity = [
            name for name in unique if real.rows and (name in keys or real.columns[name].holds_labels)
        ]
        together = {name: identity if name in identity else [name] for name in free}
        for name, other in permutations(free, 2):
            if together[name] is not together[other] and real.fixes(name, other):
                joined = together[name] + together[other]
                together |= dict.fromkeys(joined, joined)
        for names in {id(each): each for each in together.values()}.values():
            bundle = Bundle(names, any(name in unique for name in names), list(real.distinct(*names)))
            for name in names:
                self._plant(real, bundle, name)
            yield bundle

    def _plant(self, real: RealRows, bundle: Bundle, name: str) -> None:
        column, constants = real.columns[name], self._constants.get((real.table.name, name))
        if constants is None:
            return
        values = planted(column, constants, self._today)
        rows = {value: self._row_with(real, bundle, name, value) for value in dict.fromkeys(values)}
        bundle.planted += filter(None, map(rows.get, values))

    def _row_with(self, real: RealRows, bundle: Bundle, name: str, value: Any) -> Row | None:
        """None where the bundle's other columns can be given nothing that agrees with the value."""
        if len(bundle.names) == 1:
            return {name: value}
        found = [row for row in (*bundle.usual, *bundle.planted) if row[name] == value]
        with suppress(QueryError):  # the column's type may not take the value
            found = found or real.beyond(name, literal(value, self._dialect))
        if found:
            return found[0]
        # A real row gives up its other cells, so that no unique value is there twice.
        may_be_new = bundle.is_unique or real.columns[name].holds_labels
        return bundle.usual.pop() | {name: value} if may_be_new and len(bundle.usual) > 1 else None

    def _rows(self, table: str, count: int, drawing: Drawing) -> list[Row]:
        real = self._real_rows(table)
        rows: list[Row] = [dict.fromkeys(self._names[table]) for _ in range(count)]
        for bundle in self._bundles[table]:
            drawn = drawing.values(bundle, self._usual(real, bundle, count), count)
            may_be_null = len(bundle.names) == 1 and real.columns[bundle.names[0]].has_nulls
            if not may_be_null:
                del rows[len(drawn) :]
            for row, source in zip(rows, drawn, strict=False):
                is_null = may_be_null and drawing.is_null()
                row.update({name: None if is_null else source[name] for name in bundle.names})
        return rows

    def _usual(self, real: RealRows, bundle: Bundle, count: int) -> list[Row]:
        """Too few numbers would make ties, and an empty table has no values at all."""
        types = {column.name.lower(): column.type for column in real.table.columns}
        more = [
            {name: invented(real.columns[name], types[name], number) for name in bundle.names}
            for number in range(1, count - len(bundle.usual) + 1)
        ]
        is_free = not real.rows or (len(bundle.names) == 1 and bundle.is_unique)
        return bundle.usual + [row for row in more if is_free and (not real.rows or None not in row.values())]

    def _link(self, reference: Reference, tables: Tables, drawing: Drawing) -> None:
        """Some parents get many rows, and some none."""
        real, rows, parents = (
            self._real_rows(reference.table),
            tables[reference.table],
            tables[reference.parent],
        )
        columns = [real.columns[name] for name in reference.columns]
        keys = {cells(row, reference.keys): row for row in parents if None not in cells(row, reference.keys)}
        sought = [key for key, row in keys.items() if self._has_planted_values(reference.parent, row)]
        each_once = reference.columns in self._unique[reference.table]
        drawn = drawing.parents(list(keys), sought, len(rows), each_once=each_once)
        if reference.parent == reference.table:  # its rows are parents already, so none may go
            drawn += [(None,) * len(columns)] * len(rows)
        del rows[len(drawn) :]
        for row, key in zip(rows, drawn, strict=False):
            is_null = all(each.has_nulls for each in columns) and drawing.is_null()
            for name, column, value in zip(reference.columns, columns, key, strict=True):
                as_text = isinstance(column.example, str) and isinstance(value, int)
                row[name] = None if is_null else str(value) if as_text else value

    def _has_planted_values(self, table: str, row: Row) -> bool:
        return any(
            cells(row, bundle.names) == cells(each, bundle.names)
            for bundle in self._bundles[table]
            for each in bundle.planted
        )

    def _unique_columns(self, table: str) -> Iterator[tuple[str, ...]]:
        real, names, referring = self._real_rows(table), self._names[table], self.links.referring(table)
        if (key := tuple(map(str.lower, real.table.key))) and set(key) <= set(names):
            yield key
        yield from (
            (name,)
            for name in names
            if not real.columns[name].repeats and (real.rows or name not in referring)
        )
        repeating = [name for name in names if real.columns[name].repeats]
        for pair in combinations(repeating, 2):
            if (set(pair) <= referring or len(real.rows) >= _ROWS_TO_TRUST_A_PAIR) and real.is_unique(*pair):
                yield pair

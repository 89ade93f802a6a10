"""What a name means at one place in a query."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from medpartd.databases.googlesql.nodes import call, cannot_run
from medpartd.databases.googlesql.types import Named, StructOf, field_key, type_of, typed
from medpartd.sql.errors import QueryError, Untranslatable


def internal_name(name: str, index: int) -> str:
    """Unique by position, so DuckDB never resolves a name by rules of its own."""
    return f"{name}#{index}"


def without_internal_names(message: str) -> str:
    return re.sub(r"#\d+", "", message)


@dataclass(frozen=True, eq=False)
class Field:
    """A column that a query can name. Most are never used, so a stored one builds its node on demand."""

    name: str
    source: exp.Expr | tuple[str, int, Named]

    def value(self) -> exp.Expr:
        if isinstance(self.source, exp.Expr):
            return self.source.copy()
        table, index, (name, kind) = self.source
        return typed(exp.column(internal_name(name, index), table, quoted=True), kind)


def relation_fields(alias: str, columns: Sequence[Named]) -> list[Field]:
    return [Field(column[0], (alias, index, column)) for index, column in enumerate(columns)]


def struct_of(fields: Sequence[tuple[str, exp.Expr]]) -> exp.Expr:
    if len({field_key(name, index).lower() for index, (name, _) in enumerate(fields)}) < len(fields):
        raise cannot_run("a struct with two fields of one name")
    pairs = [
        exp.PropertyEQ(this=exp.to_identifier(field_key(name, index)), expression=value)
        for index, (name, value) in enumerate(fields)
    ]
    return typed(exp.Struct(expressions=pairs), StructOf(tuple((name, type_of(v)) for name, v in fields)))


def struct_fields(value: exp.Expr) -> list[Field]:
    kind = type_of(value)
    if kind is None:
        raise Untranslatable("The embedded warehouse cannot tell the fields of this expression.")
    if not isinstance(kind, StructOf):
        raise QueryError(f"A value of type {kind} has no fields.")
    return [
        Field(name, typed(call("struct_extract_at", value.copy(), position), each))
        for position, (name, each) in enumerate(kind.fields, 1)
    ]


def field_of(value: exp.Expr, name: str) -> exp.Expr:
    if type_of(value) == "JSON":
        raise Untranslatable("The embedded warehouse cannot read a JSON field with a dot: use JSON_VALUE.")
    if not isinstance(type_of(value), StructOf | None):
        raise QueryError(f"Cannot read the field {name} of a value of type {type_of(value)}.")
    return require(struct_fields(value), name, f"Field {name} does not exist").value()


def find(fields: Sequence[Field], name: str) -> Field | None:
    wanted = name.lower()
    found = [each for each in fields if each.name.lower() == wanted]
    if any(other.value() != found[0].value() for other in found[1:]):
        raise QueryError(f"Column name {name} is ambiguous: put its table's alias in front, or rename one.")
    return found[0] if found else None


def require(fields: Sequence[Field], name: str, problem: str) -> Field:
    if found := find(fields, name):
        return found
    close = difflib.get_close_matches(name.lower(), {each.name.lower() for each in fields}, n=1)
    raise QueryError(f"{problem}." + (f" Did you mean {close[0]}?" if close else ""))


@dataclass
class NameScope:
    parent: NameScope | None = None
    columns: list[Field] = field(default_factory=list)  # what * gives
    hidden: list[Field] = field(default_factory=list)  # named, but not in *
    tables: dict[str, list[Field]] = field(default_factory=dict)
    later_aliases: frozenset[str] = frozenset()  # of the SELECT list, which only later clauses see

    def chain(self) -> Iterator[NameScope]:
        scope: NameScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def resolve(self, path: Sequence[str]) -> exp.Expr:
        """The value of a dotted name: a table's alias or a column, then fields."""
        value, rest = self._start(path[0], path[1:])
        for name in rest:
            value = field_of(value, name)
        return value

    def expand(self, path: Sequence[str]) -> list[Field]:
        """What `path.*` gives."""
        if len(path) == 1 and path[0].lower() in self.tables:
            return self.tables[path[0].lower()]
        return struct_fields(self.resolve(path))

    def _start(self, first: str, rest: Sequence[str]) -> tuple[exp.Expr, Sequence[str]]:
        for scope in self.chain():
            if (table := scope.tables.get(first.lower())) is not None:
                if not rest:
                    row = struct_of([(each.name, each.value()) for each in table])
                    if any(each.name.lower() == first.lower() for each in scope.columns):
                        row.meta["hides_column"] = first
                    return row, rest
                return require(table, rest[0], f"Name {rest[0]} not found inside {first}").value(), rest[1:]
            if found := find(scope.hidden, first) or find(scope.columns, first):
                return found.value(), rest
        problem = f"Unrecognized name: {first}"
        if first.lower() in self.later_aliases:
            raise QueryError(
                f"{problem}. Only GROUP BY, HAVING, QUALIFY and ORDER BY can use an alias of the same "
                "SELECT list: repeat its expression, or use a subquery."
            )
        visible = [each for scope in self.chain() for each in scope.columns]
        return require(visible, first, problem).value(), rest

"""GoogleSQL's types, as far as translation needs them."""

from __future__ import annotations

from typing import NamedTuple

from sqlglot import exp

from medpartd.sql.parsing import GOOGLESQL_DIALECT


class ArrayOf(NamedTuple):
    element: Type

    def __str__(self) -> str:
        return f"ARRAY<{self.element or '?'}>"


class StructOf(NamedTuple):
    fields: tuple[Named, ...]

    def __str__(self) -> str:
        return f"STRUCT<{', '.join(f'''{name} {kind or '?'}'''.strip() for name, kind in self.fields)}>"


# A scalar is its name. "NULL" fits everywhere; None is unknown, and is never held against a query.
Type = str | ArrayOf | StructOf | None
Named = tuple[str, Type]  # the name is empty where a column or field has none

NUMBERS = ("INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64")  # each coerces to those after it
TIMES = ("DATE", "DATETIME", "TIMESTAMP", "TIME")

DUCKDB_TYPES = {
    "INT64": "BIGINT",
    "FLOAT64": "DOUBLE",
    "NUMERIC": "DECIMAL(38, 9)",
    "STRING": "VARCHAR",
    "BYTES": "BLOB",
    "BOOL": "BOOLEAN",
    "DATE": "DATE",
    "DATETIME": "TIMESTAMP",
    "TIMESTAMP": "TIMESTAMPTZ",
    "TIME": "TIME",
    "GEOGRAPHY": "GEOMETRY",
    "JSON": "JSON",
    "INTERVAL": "INTERVAL",
}


def type_of(node: exp.Expr | None) -> Type:
    kind: Type = node.meta.get("googlesql_type") if node else None
    return kind


def typed(node: exp.Expr, kind: Type) -> exp.Expr:
    node.meta["googlesql_type"] = kind
    return node


def element_of(kind: Type) -> Type:
    return kind.element if isinstance(kind, ArrayOf) else None


def holds(kind: Type, scalar: str) -> bool:
    """Whether `kind` is that scalar, or has it anywhere inside."""
    if isinstance(kind, StructOf):
        return any(holds(inner, scalar) for _, inner in kind.fields)
    return holds(kind.element, scalar) if isinstance(kind, ArrayOf) else kind == scalar


def declared_type(node: exp.Expr) -> Type:
    """The type that a cast or a column definition names."""
    if node.is_type("array"):
        return ArrayOf(declared_type(node.expressions[0]) if node.expressions else None)
    if node.is_type("struct"):
        fields = (
            (field.name, declared_type(field.args["kind"]))
            if isinstance(field, exp.ColumnDef)
            else ("", declared_type(field))
            for field in node.expressions
        )
        return StructOf(tuple(fields))
    return GOOGLESQL_DIALECT.generate(node).partition("(")[0]


def field_key(name: str, index: int) -> str:
    """What a struct's field is called in DuckDB and in results, where each must have a name."""
    return name or f"_field_{index + 1}"


def field_names(kind: Type) -> list[str]:
    """The field names of every struct inside `kind`."""
    if isinstance(kind, StructOf):
        return [name for key, inner in kind.fields for name in (key.lower(), *field_names(inner))]
    return field_names(kind.element) if isinstance(kind, ArrayOf) else []


def duckdb_type(kind: Type) -> str | None:
    """None where DuckDB has no such type, or part of it is unknown."""
    if isinstance(kind, ArrayOf):
        element = duckdb_type(kind.element)
        return element and f"{element}[]"
    if isinstance(kind, StructOf):
        fields = [(field_key(name, at), duckdb_type(each)) for at, (name, each) in enumerate(kind.fields)]
        known = all(each for _, each in fields)
        return (
            f"STRUCT({', '.join(f'{duckdb_name(name)} {each}' for name, each in fields)})" if known else None
        )
    return DUCKDB_TYPES.get(kind or "")


def duckdb_name(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")

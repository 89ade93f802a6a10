"""The tables as an assistant is told of them: all in the prompt, or where they are many, on request."""

import re
from collections.abc import Sequence

from medpartd.databases.protocol import Column, Table
from medpartd.sql.names import quoted_name, quoted_table

MOST_TABLES = 40  # described in the prompt
MOST_COLUMNS = 600
MOST_NAME_CHARACTERS = 12_000
LOOKED_UP_TABLES = 8  # described in one reply


def fit_in_prompt(tables: Sequence[Table]) -> bool:
    return len(tables) <= MOST_TABLES and sum(len(table.columns) for table in tables) <= MOST_COLUMNS


def tables_in_prompt(tables: Sequence[Table], dialect: str) -> str:
    if fit_in_prompt(tables):
        return "".join(f"\n{described(table, dialect)}\n" for table in tables)
    names = ", ".join(_name(table.name, dialect) for table in tables)
    if len(names) > MOST_NAME_CHARACTERS:
        names = f"{names[:MOST_NAME_CHARACTERS].rpartition(', ')[0]}, and more"
    return (
        f"\nThere are {len(tables):,} tables. Before you query one, get its columns and keys with "
        f"`look_up_tables`, which also finds tables by topic.\n\n{names}\n"
    )


def described(table: Table, dialect: str) -> str:
    lines = [
        f"## {_name(table.name, dialect)}",
        table.description,
        *(_column(each, dialect) for each in table.columns),
    ]
    if dialect == "bigquery":  # it enforces no keys
        return "\n".join(filter(None, lines))

    def listed(names: Sequence[str]) -> str:
        return ", ".join(quoted_name(name, dialect) for name in names)

    if table.key:
        lines.append(f"Primary key: {listed(table.key)}")
    for key in table.foreign_keys:
        other = f"{_name(key.table, dialect)} ({listed(key.references)})"
        lines.append(f"Foreign key: {listed(key.columns)} refers to {other}")
    return "\n".join(filter(None, lines))


def look_up(search: str, tables: Sequence[Table], dialect: str) -> str:
    """The tables that `search` names, else those whose names, columns and descriptions have its words."""
    terms = set(re.findall(r"[\w.$]+", search.lower())) | {
        each.strip(' "`') for each in search.lower().split(",")
    }
    named = [table for table in tables if {table.name.lower(), table.short_name.lower()} & terms]
    words = _words(search)
    scores = {
        table.name: score for table in tables if table not in named and (score := _relevance(table, words))
    }
    related = sorted(
        (table for table in tables if table.name in scores), key=lambda table: -scores[table.name]
    )
    shown = (named or related)[:LOOKED_UP_TABLES]
    others = [_name(table.name, dialect) for table in (*named, *related) if table not in shown]
    parts = [described(table, dialect) for table in shown] or ["No table matches. Try other words."]
    if others:
        parts.append(f"Other tables that match: {', '.join(others[:30])}{', and more' * (len(others) > 30)}")
    return "\n\n".join(parts)


def _relevance(table: Table, words: set[str]) -> int:
    columns = " ".join(f"{column.name} {column.description}" for column in table.columns)
    places = ((4, table.name), (2, table.description), (1, columns))
    return sum(weight * len(words & _words(text)) for weight, text in places)


def _words(text: str) -> set[str]:
    """`OrderItems`, `order_item` and "order items" give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return {re.sub(r"(ies|es|[sye])$", "", word) or word for word in re.findall(r"[^\W_]{2,}", spaced)}


def _name(name: str, dialect: str) -> str:
    return name if dialect == "bigquery" else quoted_table(name, dialect)


def _column(column: Column, dialect: str) -> str:
    name = column.name if dialect == "bigquery" else quoted_name(column.name, dialect)
    return f"- {name} {column.type}{f': {column.description}' if column.description else ''}"

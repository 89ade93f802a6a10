"""Names as a dialect writes them."""

# Reserved in PostgreSQL or SQLite, for which sqlglot lists none, and likely as a name.
_RESERVED_WORDS = """
    all and any array as asc both case cast check collate column constraint create default desc distinct do
    else end except false for foreign from full grant group having in index inner intersect into is join left
    like limit natural not null offset on only or order outer primary references right select set table then
    to transaction true union unique user using values when where window with
"""
_RESERVED = frozenset(_RESERVED_WORDS.split())
_TITLES = {
    "bigquery": "GoogleSQL (BigQuery)",
    "postgres": "PostgreSQL",
    "mysql": "MySQL",
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "tsql": "Transact-SQL",
}


def dialect_title(dialect: str) -> str:
    return _TITLES.get(dialect, dialect.title())


def quoted_name(name: str, dialect: str) -> str:
    """In quotes only where the name needs them."""
    from sqlglot import Dialect, exp  # not for every command that names a dialect

    writer = Dialect.get_or_raise(dialect)
    needs_quotes = (
        not exp.SAFE_IDENTIFIER_RE.match(name)
        or name.lower() in _RESERVED
        or (dialect != "mysql" and writer.case_sensitive(name))
    )
    return exp.Identifier(this=name, quoted=bool(needs_quotes)).sql(writer, copy=False)


def quoted_table(name: str, dialect: str) -> str:
    if dialect == "bigquery":
        return f"`{name}`"
    return (
        quoted_name(name, dialect)
        if dialect == "sqlite"
        else ".".join(quoted_name(part, dialect) for part in name.split(".", 1))
    )

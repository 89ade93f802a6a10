"""The second half of the guard for any dialect: a query reads only the allowed tables."""

import difflib
from collections.abc import Iterable, Iterator, Sequence

from sqlglot import Dialect, TokenType, exp
from sqlglot.tokenizer_core import Token

from medpartd.sql.errors import GuardRejection
from medpartd.sql.names import quoted_table
from medpartd.sql.trees import visible_ctes

Path = tuple[str, ...]  # such as (schema, table), spelt as the database stores them

_LISTED_TABLES = 30
_NOT_READING = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock, exp.Describe, exp.Show, exp.Summarize)
_SOURCES = (exp.Table, exp.TableFromRows, exp.Lateral)
_READING_WORDS = (TokenType.SELECT, TokenType.TABLE)
# They make rows of their arguments. PostgreSQL's are all held to the rules for functions.
_ROW_MAKERS = {
    *("unnest", "range", "generate_series", "json_each", "json_tree", "jsonb_each", "jsonb_tree"),
    *("jsontable", "flatten", "explode", "generator", "split_to_table", "string_split", "openjson"),
    "numbers",
}


class AllowedTables:
    def __init__(
        self,
        dialect: str,
        paths: Iterable[Path],
        names: Sequence[str],
        *,
        ignore_case: bool,
        ignore_cte_case: bool,
    ) -> None:
        """`paths` are all the ways to write the allowed tables; `names` are for messages."""
        self._dialect, self._names, self._ignore_case = dialect, names, ignore_case
        self._ignore_cte_case = ignore_cte_case
        self._reader = Dialect.get_or_raise(dialect)
        self._paths = {tuple(part.lower() for part in path) if ignore_case else path for path in paths}
        if dialect in ("mysql", "oracle"):
            self._paths |= {("dual",), ("DUAL",)}

    def check(self, nodes: Iterable[exp.Expr], tokens: Sequence[Token]) -> None:
        selects = 0
        for node in nodes:
            selects += isinstance(node, exp.Select)
            if isinstance(node, _NOT_READING):
                raise GuardRejection(
                    f"Only reading is allowed: remove {node.key.upper()} and write one SELECT."
                )
            if isinstance(node, _SOURCES):
                self._check_source(node, tokens)
            elif isinstance(node, exp.In) and self._dialect == "sqlite" and (field := node.args.get("field")):
                self._check_name(
                    field, field.parts if isinstance(field, exp.Column) else [field]
                )  # x IN table
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if token.token_type not in _READING_WORDS or (
                before.token_type in (TokenType.DOT, TokenType.ALIAS)
                and after.token_type != TokenType.L_PAREN
            ):
                continue
            selects -= token.token_type == TokenType.SELECT
            if token.token_type == TokenType.TABLE and after.token_type != TokenType.L_PAREN:
                raise GuardRejection("Write `SELECT * FROM name` in place of `TABLE name`.")
        if selects < 0:  # a subquery that sqlglot dropped would pass unseen
            raise GuardRejection("A subquery stands where it cannot be checked: move it into a WITH clause.")

    def _check_source(self, source: exp.Expr, tokens: Sequence[Token]) -> None:
        inner = source.this
        if isinstance(inner, exp.Func) or source.args.get("rows_from"):
            if self._dialect != "postgres" and not _names_of(inner, tokens) & _ROW_MAKERS:
                raise GuardRejection(f"That table function is not allowed. {self._choices()}")
        elif isinstance(source, exp.TableFromRows):
            raise GuardRejection(f"Name the table itself. {self._choices()}")
        elif isinstance(source, exp.Table) and source.arg_key != "indexed":
            self._check_name(source, source.parts)

    def _check_name(self, node: exp.Expr, parts: Sequence[exp.Expr]) -> None:
        path = tuple(map(self._stored_name, parts))
        fold = str.lower if self._ignore_cte_case else str
        if path in self._paths or (len(path) == 1 and fold(path[0]) in map(fold, self._visible_ctes(node))):
            return
        written = ".".join(part.name for part in parts)[:200]
        by_lower = {name.lower(): name for name in self._names}
        close = [name for name in by_lower if name.rpartition(".")[2] == written.lower().rpartition(".")[2]]
        close = close or difflib.get_close_matches(written.lower(), by_lower, n=1, cutoff=0.8)
        hint = f" Did you mean {quoted_table(by_lower[close[0]], self._dialect)}?" if close else ""
        raise GuardRejection(f"`{written}` is not a table that queries may read.{hint} {self._choices()}")

    def _stored_name(self, part: exp.Expr) -> str:
        if not isinstance(part, exp.Identifier):
            return part.sql()
        return part.name.lower() if self._ignore_case else self._reader.normalize_identifier(part.copy()).name

    def _visible_ctes(self, node: exp.Expr) -> Iterator[str]:
        sees_later = self._dialect in ("sqlite", "tsql", "oracle", "snowflake")
        return (
            self._stored_name(cte.args["alias"].this) for cte in visible_ctes(node, sees_later=sees_later)
        )

    def _choices(self) -> str:
        if len(self._names) > _LISTED_TABLES:
            return f"There are {len(self._names):,} tables: look them up."
        written = (quoted_table(name, self._dialect) for name in sorted(self._names))
        return f"The tables are {', '.join(written)}."


def _names_of(call: exp.Expr | None, tokens: Sequence[Token]) -> set[str]:
    """As it is written, and as sqlglot knows it."""
    if not isinstance(call, exp.Func):
        return set()
    written = {token.text.lower() for token in tokens if token.start == call.meta_get("start")}
    return written | {(call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower(), call.key}

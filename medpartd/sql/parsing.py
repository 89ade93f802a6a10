"""From text to a tree: `parse` reads any dialect, and `parse_query` the GoogleSQL that is to be run."""

import logging
import re
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise, zip_longest

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from medpartd.errors import MedpartdError
from medpartd.sql.errors import GuardRejection, QueryError, Untranslatable
from medpartd.sql.foreign_syntax import check_tokens
from medpartd.sql.functions import NAME_KEY

MAX_SQL_CHARACTERS = 200_000
MAX_NESTING = 32  # parentheses and brackets
MAX_DEPTH = 600  # of the tree, where each link of a chain such as `a OR b OR c` is a level
_MAX_NESTED_STRUCTS = 10  # sqlglot reads each as a type and as a call, and counts no node for the first
TOO_DEEP = (
    f"The query is nested too deeply: the limits are {MAX_NESTING} levels of parentheses "
    f"({_MAX_NESTED_STRUCTS} after STRUCT or UNION) and {MAX_DEPTH} operators in a chain. "
    "Use WITH clauses and IN lists."
)

GOOGLESQL_DIALECT = Dialect.get_or_raise("bigquery")
_QUERY_STARTS = (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN, TokenType.FROM)
_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET)
# sqlglot reserves these, but past a query's first word they are names, as in `ORDER BY drop`.
_PLAIN_WORDS = (TokenType.DROP, TokenType.RETURNING, TokenType.ROLLBACK, TokenType.DESCRIBE, TokenType.ALTER)
_PLAIN_UNLESS_JOINING = (TokenType.ANTI, TokenType.SEMI, TokenType.GLOB)
# Calls for which sqlglot keeps no name.
_NAMES: dict[type, str] = {
    exp.ArgMax: "MAX_BY",
    exp.ArgMin: "MIN_BY",
    exp.Ceil: "CEIL",
    exp.Floor: "FLOOR",
    exp.Chr: "CHR",
    exp.GroupConcat: "STRING_AGG",
    exp.Initcap: "INITCAP",
    exp.Substring: "SUBSTR",
    exp.Translate: "TRANSLATE",
    exp.Normalize: "NORMALIZE",
    exp.MakeInterval: "MAKE_INTERVAL",
    exp.JSONObject: "JSON_OBJECT",
    exp.JSONArray: "JSON_ARRAY",
    exp.CurrentDate: "CURRENT_DATE",
    exp.CurrentTime: "CURRENT_TIME",
    exp.CurrentTimestamp: "CURRENT_TIMESTAMP",
    exp.CurrentDatetime: "CURRENT_DATETIME",
    exp.CurrentUser: "CURRENT_USER",
    exp.CurrentRole: "CURRENT_ROLE",
}

# sqlglot logs warnings about what the errors here report better.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


@lru_cache(maxsize=64)
def tokens_of(sql: str, dialect: str) -> tuple[Token, ...]:
    """Shared by the guard and the parser, so not to be changed."""
    tokens = Dialect.get_or_raise(dialect).tokenize(sql)
    return tuple(_with_plain_words(tokens) if dialect == "bigquery" else tokens)


@lru_cache(maxsize=2_048)
def parse(sql: str, dialect: str) -> exp.Expr:
    """The one query in `sql`, without any parentheses around it. The tree is shared: copy it to change it."""
    try:
        trees = _bounded_parse(Dialect.get_or_raise(dialect), list(tokens_of(sql, dialect)), sql)
    # sqlglot's builders take a function's arguments on trust, and fail in many ways when they are wrong.
    except (SqlglotError, AttributeError, IndexError, TypeError, ValueError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise MedpartdError(f"The query cannot be read as {dialect} SQL: {cause}") from error
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        raise MedpartdError(f"The SQL must be one query, not {len(statements)}.")
    query = statements[0]
    while isinstance(query, exp.Subquery) and not query.args.get("order") and not query.args.get("limit"):
        query = query.this
    return query


@lru_cache(maxsize=64)
def nodes_of(sql: str, dialect: str) -> tuple[exp.Expr, ...]:
    """All of its tree, from the root down. Several checks read each node, and a walk is slow."""
    return tuple(parse(sql, dialect).walk())


def check_text(sql: str) -> None:
    if len(sql) > MAX_SQL_CHARACTERS:
        raise GuardRejection(f"The query has {len(sql):,} characters; the limit is {MAX_SQL_CHARACTERS:,}.")
    if re.search("[\0\ud800-\udfff]", sql):
        raise QueryError("Syntax error: the query holds a NUL or bytes that are not text.")


def parse_query(sql: str) -> exp.Query:
    """Holds the text to GoogleSQL's own syntax, and to limits on length and nesting."""
    check_text(sql)
    tokens = _single_statement(sql)
    _check_nesting(tokens, MAX_NESTING)
    check_tokens(tokens, sql)
    _mark_plain_joins(tokens)
    tree = _parse(_with_plain_words(tokens), sql)
    if not isinstance(tree, exp.Query):
        raise GuardRejection("Only reading is allowed: write one SELECT.")
    _check_depth(tree)
    for join in tree.find_all(exp.Join):
        if join.pop_comments() and join.kind == "CROSS":
            join.set("kind", None)
    # The guard sees only the tree, so a subquery that sqlglot dropped would pass unseen.
    selects = sum(token.token_type == TokenType.SELECT for token in tokens)
    if selects > sum(1 for _ in tree.find_all(exp.Select)) + len(re.findall(r"(?i)\.select\b", sql)):
        raise GuardRejection("A subquery stands where none is allowed: move it into a WITH clause.")
    return tree


def _with_plain_words(tokens: list[Token]) -> list[Token]:
    for token, following in zip_longest(tokens[1:], tokens[2:]):
        # Before JOIN these are another dialect's join, which the guard refuses by name.
        joins = following is not None and following.token_type == TokenType.JOIN
        if token.token_type in _PLAIN_WORDS or (token.token_type in _PLAIN_UNLESS_JOINING and not joins):
            token.token_type = TokenType.VAR
    return tokens


def called_name(node: exp.Expr) -> str | None:
    """The name of the function that `node` calls, with its prefix, in upper case."""
    default = node.name if isinstance(node, exp.Anonymous) else _NAMES.get(type(node))
    name: str | None = node.meta_get(NAME_KEY, default)
    if not name or isinstance(node, exp.WeekStart) or name.upper() == "UNNEST":
        return None
    if isinstance(node.parent, exp.NetFunc):
        name = f"NET.{name}"
    elif isinstance(node.parent, exp.Dot) and node.arg_key == "expression":
        name = f"{node.parent.this.sql(GOOGLESQL_DIALECT)}.{name}"
    return name.upper().removeprefix("SAFE.")


def _single_statement(sql: str) -> list[Token]:
    try:
        tokens = GOOGLESQL_DIALECT.tokenize(sql)
    except SqlglotError:
        raise QueryError(
            "Syntax error: a string, quoted name or comment is not closed, or badly escaped."
        ) from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise GuardRejection("There is no query: write one SELECT.")
    for token in tokens:
        token.comments = []  # sqlglot obeys directives in comments
        if token.token_type == TokenType.SEMICOLON:
            raise GuardRejection("Only one statement is allowed: send one SELECT, with WITH for its steps.")
    if tokens[0].token_type not in _QUERY_STARTS:
        raise GuardRejection(
            f"Only reading is allowed: start with SELECT or WITH, not {tokens[0].text[:40]}."
        )
    starts_with_from = tokens[0].token_type == TokenType.FROM
    kinds = {token.token_type for token in tokens}
    if TokenType.PIPE_GT in kinds or (starts_with_from and TokenType.SELECT not in kinds):
        # sqlglot reorders and drops pipe operators, so the tree is not the query that would run.
        raise Untranslatable(
            "Pipe syntax (FROM ... |>) cannot be checked: write the query with SELECT and WITH."
        )
    if starts_with_from:
        raise QueryError("Syntax error: SELECT must come before FROM.")
    return tokens


def _mark_plain_joins(tokens: list[Token]) -> None:
    """sqlglot makes JOIN without ON a CROSS JOIN; a comment on the keyword reaches the node to undo that."""
    for before, token in pairwise(tokens):
        if token.token_type == TokenType.JOIN and before.token_type != TokenType.CROSS:
            token.comments = ["plain"]


def _bounded_parse(dialect: Dialect, tokens: list[Token], sql: str) -> list[exp.Expr | None]:
    """sqlglot backtracks, and on some nested calls exponentially.

    Its parser is not subclassed to count steps, as its compiled build (sqlglot[c]) forbids that.
    """
    parser = dialect.parser(max_nodes=2_000 + 6 * len(tokens))
    _check_nesting(tokens, _MAX_NESTED_STRUCTS, after=parser.STRUCT_TYPE_TOKENS)
    try:
        return parser.parse(tokens, sql)
    except ParseError as error:
        if "Maximum number of AST nodes" in str(error):
            raise GuardRejection(TOO_DEEP) from None
        raise


def _parse(tokens: list[Token], sql: str) -> exp.Expr | None:
    try:
        return _bounded_parse(GOOGLESQL_DIALECT, tokens, sql)[0]
    except RecursionError:
        raise GuardRejection(TOO_DEEP) from None
    except ParseError as error:
        raise _syntax_error(error) from None
    except (SqlglotError, AttributeError, IndexError, TypeError, ValueError):
        # sqlglot's builders take a function's arguments on trust.
        raise QueryError("Syntax error: a function has missing or misplaced arguments.") from None


def _syntax_error(error: ParseError) -> QueryError:
    if "Maximum recursion depth" in str(error):
        return GuardRejection(TOO_DEEP)
    if not error.errors:
        return QueryError(f"Syntax error: {str(error)[:200]}")
    first = error.errors[0]
    problem = re.sub(r" but got <Token.*|\.$", "", first["description"], flags=re.S)
    problem = re.sub(r"Required keyword: .*", "Something is missing", problem)
    problem = re.sub(r"<class '.*?(\w+)'>", lambda found: found[1].upper(), problem)
    near = " ".join(f"{first['start_context'] or ''}{first['highlight'] or ''}".split())[-50:]
    return QueryError(f"Syntax error on line {first['line']}, near `{near}`: {problem[:150]}.")


def _check_nesting(tokens: list[Token], limit: int, after: Collection[TokenType] | None = None) -> None:
    """With `after`, only the brackets that follow such a token count."""
    depths, before = [0], None
    for kind in (token.token_type for token in tokens):
        if kind in _OPENING:
            depths.append(depths[-1] + (after is None or before in after))
            if depths[-1] > limit:
                raise GuardRejection(TOO_DEEP)
        elif kind in _CLOSING and len(depths) > 1:
            depths.pop()
        before = kind


def _check_depth(tree: exp.Expr) -> None:
    level = [tree]
    for _ in range(MAX_DEPTH + MAX_NESTING):
        if not (level := [child for node in level for child in node.iter_expressions()]):
            return
    raise GuardRejection(TOO_DEEP)

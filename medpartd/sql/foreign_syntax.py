"""Syntax of other dialects that sqlglot reads and BigQuery does not, with what to write instead."""

import re
from itertools import pairwise

from sqlglot import exp
from sqlglot.generators.bigquery import BigQueryGenerator
from sqlglot.parsers.bigquery import BigQueryParser
from sqlglot.tokenizer_core import Token, TokenType

from medpartd.sql.errors import QueryError
from medpartd.sql.functions import NAME_KEY, check_function

_TEXT = (TokenType.STRING, TokenType.RAW_STRING, TokenType.BYTE_STRING, TokenType.IDENTIFIER)
_SPELLINGS = {
    "::": "CAST(x AS type)",
    "%": "MOD(x, y)",
    "==": "=",
    "<=>": "IS NOT DISTINCT FROM",
    "{": "STRUCT(value AS name)",
    "SIMILAR TO": "REGEXP_CONTAINS",
    "NATURAL": "JOIN ... USING",
    "* EXCLUDE": "* EXCEPT",
    "DISTINCT ON": "QUALIFY ROW_NUMBER() OVER (...) = 1",
    "ORDER BY ALL": "a list of columns",
    "( VALUES": "UNNEST([...]) or SELECT ... UNION ALL",
}
_NODES: dict[type, tuple[str, str]] = {
    exp.ILike: ("ILIKE", "LOWER(x) LIKE LOWER(pattern)"),
    exp.Escape: ("ESCAPE", "a backslash in a raw string, as in r'50\\%'"),
    exp.Filter: ("FILTER (WHERE ...)", "COUNTIF, or IF inside the aggregate"),
    exp.WithinGroup: ("WITHIN GROUP", "PERCENTILE_CONT(x, 0.5) OVER (), or ORDER BY inside the call"),
    exp.Fetch: ("FETCH", "LIMIT"),
    exp.Slice: ("A slice", "ARRAY_SLICE or SUBSTR"),
    exp.Lateral: ("LATERAL", "UNNEST or a subquery"),
    exp.JSONExtract: ("->", "JSON_QUERY"),
    exp.JSONExtractScalar: ("->>", "JSON_VALUE"),
    exp.RegexpLike: ("A regular expression operator", "REGEXP_CONTAINS"),
    exp.Glob: ("GLOB", "LIKE"),
}
_TYPES = {
    **dict.fromkeys(("VARCHAR", "TEXT", "CHAR", "NVARCHAR"), "STRING"),
    **dict.fromkeys(("FLOAT", "REAL", "DOUBLE", "DOUBLE PRECISION", "FLOAT4", "FLOAT8"), "FLOAT64"),
    **dict.fromkeys(("INT2", "INT4", "INT8", "INT32", "LONG", "HUGEINT", "SIGNED"), "INT64"),
    "NUMBER": "NUMERIC",
    "BLOB": "BYTES",
    "TIMESTAMPTZ": "TIMESTAMP",
}
_PLAIN_ARGUMENTS = {
    **dict.fromkeys(("SUBSTR", "SUBSTRING"), "SUBSTR(text, start, length)"),
    "TRIM": "TRIM(text, characters), LTRIM or RTRIM",
}
_CLAUSE_ORDER = ("where", "group", "having", "qualify", "order")
_OR_A_NAME = ("( VALUES", "* EXCLUDE")  # unless a parenthesis follows
_NOT_AFTER_LIMIT = (",", "WHERE", "GROUP BY", "HAVING", "QUALIFY", "ORDER BY")
_ESCAPES = r"""abfnrtv\?"'`01234567xXuU"""


def _foreign(what: str, instead: str) -> QueryError:
    return QueryError(f"{what} is not GoogleSQL: use {instead}.")


def check_tokens(tokens: list[Token], sql: str) -> None:
    words = ["", *("'" if token.token_type in _TEXT else token.text.upper() for token in tokens), "", ""]
    for index, token in enumerate(tokens):
        before, word, after, last = words[index : index + 4]
        if token.token_type == TokenType.STRING:
            _check_string(token, sql)
        for spelling in (word, f"{word} {after}"):
            if spelling in _SPELLINGS and before != "." and (last == "(" or spelling not in _OR_A_NAME):
                raise _foreign(spelling.lstrip("( "), _SPELLINGS[spelling])
        if word == "LIMIT" and after.isdigit() and last in _NOT_AFTER_LIMIT:
            raise QueryError("Syntax error: LIMIT comes last, and only OFFSET may follow it.")
        if (
            word == "AS"
            and after == "'"
            and tokens[index + 1].token_type == TokenType.STRING
            and "UNPIVOT" not in words
        ):
            raise _foreign("An alias in quotes", "a plain name, or backticks")
        # These have grammar of their own in sqlglot, and leave no name in its tree.
        if after == "(" and word in BigQueryParser.FUNCTION_PARSERS and before != "AS":
            check_function(word)
        if after == "(" and word in _PLAIN_ARGUMENTS and _has_from(words, index + 2):
            raise _foreign(f"{word}(... FROM ...)", _PLAIN_ARGUMENTS[word])
        if before == "AS" and word in _TYPES and after in (")", "(") and _in_cast(words, index):
            raise _foreign(f"The type {word}", _TYPES[word])
    for ours, theirs in pairwise(tokens):
        if ours.token_type == theirs.token_type == TokenType.STRING and ours.end + 1 == theirs.start:
            raise _foreign("A doubled quote inside a string", "a backslash, as in 'it\\'s'")


def _has_from(words: list[str], opening: int) -> bool:
    """Whether FROM stands directly in the parentheses that open there, other than in IS DISTINCT FROM."""
    depth = 0
    for at in range(opening, len(words)):
        depth += (words[at] == "(") - (words[at] == ")")
        if depth == 0:
            break
        if depth == 1 and words[at] == "FROM" and words[at - 1] != "DISTINCT":
            return True
    return False


def _in_cast(words: list[str], index: int) -> bool:
    depth = 0
    for at in range(index, 0, -1):
        depth += (words[at] == ")") - (words[at] == "(")
        if depth < 0:
            return words[at - 1] in ("CAST", "SAFE_CAST")
    return False


def _check_string(token: Token, sql: str) -> None:
    for escape in re.finditer(r"\\(.)", sql[token.start : token.end + 1], re.S):
        if escape[1] not in _ESCAPES:
            raise QueryError(f"Illegal escape sequence {escape[0]}: use a raw string, as in r'{escape[0]}'.")


def check_node(node: exp.Expr) -> None:
    if type(node) in _NODES and not node.meta_get(NAME_KEY):
        raise _foreign(*_NODES[type(node)])
    match node:
        case exp.Select():
            _check_select(node)
        case exp.Alias() | exp.TableAlias():
            _check_alias(node)
        case exp.Join() if node.kind in ("SEMI", "ANTI") or node.method:
            raise _foreign(f"{node.method or node.kind} JOIN", "JOIN ... ON, EXISTS or NOT EXISTS")
        case exp.Join() if node.kind != "CROSS" and not isinstance(node.this, exp.Unnest):
            if not (node.args.get("on") or node.args.get("using")):
                raise QueryError("JOIN needs ON or USING; for every pair of rows, write CROSS JOIN.")
        case exp.SetOperation() if isinstance(left := node.this, exp.SetOperation):
            if (left.key, left.args.get("distinct")) != (node.key, node.args.get("distinct")):
                raise QueryError("Different set operations in one query need parentheses.")
        case exp.Any() | exp.All() if not isinstance(node.parent, exp.Like):
            raise _foreign(f"A comparison with {node.key.upper()}", "IN, EXISTS, MIN or MAX")
        case exp.In() if not (node.expressions or node.args.get("query") or node.args.get("unnest")):
            raise QueryError("IN needs a list in parentheses, a subquery or UNNEST(array).")
        case exp.Unnest() | exp.Anonymous() if _is_stray_unnest(node):
            raise QueryError("UNNEST belongs in FROM, or after IN.")
        case exp.Coalesce() if node.meta_get(NAME_KEY, "").upper() == "IFNULL" and len(node.expressions) != 1:
            raise QueryError("IFNULL takes two arguments: for more, use COALESCE.")
        case exp.If() if not isinstance(node.parent, exp.Case) and not node.args.get("false"):
            raise QueryError("IF takes three arguments.")


def _is_stray_unnest(node: exp.Expr) -> bool:
    unnests = isinstance(node, exp.Unnest) or node.name.upper() == "UNNEST"
    return unnests and not isinstance(
        node.parent, exp.From | exp.Join | exp.In | exp.Any | exp.All | exp.Subquery
    )


def _check_select(node: exp.Select) -> None:
    if not node.expressions:
        raise QueryError("Syntax error: the SELECT list is empty.")
    if node.args.get("offset") and not node.args.get("limit"):
        raise QueryError("OFFSET needs LIMIT before it.")
    written = [key for key, value in node.args.items() if value and key in _CLAUSE_ORDER]
    for first, second in pairwise(written):
        if _CLAUSE_ORDER.index(first) > _CLAUSE_ORDER.index(second):
            raise QueryError(f"Syntax error: {second.upper()} must come before {first.upper()}.")


def _check_alias(node: exp.Alias | exp.TableAlias) -> None:
    if isinstance(node, exp.TableAlias) and node.this and node.columns:
        raise _foreign("A list of column names after an alias", "AS on each selected column")
    name = node.args.get("alias") or node.this
    if (
        isinstance(name, exp.Identifier)
        and not name.quoted
        and name.name.lower() in BigQueryGenerator.RESERVED_KEYWORDS
    ):
        raise QueryError(f"{name.name} is a reserved word: choose another alias, or put it in backticks.")

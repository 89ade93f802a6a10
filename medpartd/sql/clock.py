"""Queries that read the clock, and stopping it for engines that cannot do so themselves."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlglot import Dialect, TokenType
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token

# Read from the text, and too readily: a false alarm costs only one more run of the query.
_CLOCK = re.compile(
    r"""\b(current_(date|time|timestamp|datetime)|localtime(stamp)?|sysdate|systimestamp
        |utc_(date|time|timestamp))\b
      | \b(now|today|age|curdate|curtime|timeofday|get(utc)?date|sys(utc)?datetime|get_current_\w+
          |(clock|statement|transaction)_timestamp)\s*\(
      | \b(unix_timestamp|unixepoch|julianday|date|time|datetime)\s*\(\s*\)
      | ['"](now|today|yesterday|tomorrow)['"]""",
    re.I | re.X,
)
_SQLITE_KEYWORDS = {"current_date": "date", "current_time": "time", "current_timestamp": "datetime"}
_SQLITE_FUNCTIONS = {"date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff"}
_GOOGLESQL_CLOCKS = {"current_date", "current_time", "current_datetime", "current_timestamp"}
_TEXT = (TokenType.STRING, TokenType.IDENTIFIER)

_Edit = tuple[int, int, str]  # the first and last character to replace, and with what


def reads_clock(sql: str) -> bool:
    return bool(_CLOCK.search(sql))


def with_clock_at(now: datetime, sql: str, dialect: str) -> str:
    """`now` is in UTC. Other dialects come back unchanged: their transactions hold the clock still."""
    find_edits = {"sqlite": _sqlite_edits, "bigquery": _googlesql_edits}.get(dialect)
    if not (find_edits and reads_clock(sql)):
        return sql
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(sql)
    except TokenError:
        return sql  # the guard says what is wrong with it
    for first, last, text in reversed(list(find_edits(tokens, f"{now:%Y-%m-%d %H:%M:%S.%f}"))):
        sql = sql[:first] + text + sql[last + 1 :]
    return sql


def _sqlite_edits(tokens: Sequence[Token], now: str) -> Iterator[_Edit]:
    moment, calls = f"'{now[:-3]}Z'", [""]
    for before, token in zip([tokens[0], *tokens], tokens, strict=False):
        word, kind = token.text.lower(), token.token_type
        if kind == TokenType.L_PAREN:
            calls.append(before.text.lower())
        elif kind == TokenType.R_PAREN and len(calls) > 1:
            if calls.pop() in _SQLITE_FUNCTIONS and before.token_type == TokenType.L_PAREN:
                yield token.start, token.end, f"{moment})"
        elif kind in _TEXT:
            if word == "now" and calls[-1] in _SQLITE_FUNCTIONS:
                yield token.start, token.end, moment
        elif word in _SQLITE_KEYWORDS and _is_a_value(before):
            yield token.start, token.end, f"{_SQLITE_KEYWORDS[word]}({moment})"


def _googlesql_edits(tokens: Sequence[Token], now: str) -> Iterator[_Edit]:
    for at, token in enumerate(tokens):
        word = token.text.lower()
        if word not in _GOOGLESQL_CLOCKS or token.token_type in _TEXT or not _is_a_value(tokens[at - 1]):
            continue
        call = f"{word.removeprefix('current_').upper()}(TIMESTAMP '{now}+00'"
        following = [each.token_type for each in tokens[at + 1 : at + 3]]
        if following[:1] != [TokenType.L_PAREN]:
            yield token.start, token.end, f"{call})"
        else:
            has_time_zone = following[1:] != [TokenType.R_PAREN]
            yield token.start, tokens[at + 1].end, f"{call}, " if has_time_zone else call


def _is_a_value(before: Token) -> bool:
    return before.token_type not in (TokenType.DOT, TokenType.ALIAS)

"""SQL as HTML. It may be any text that a model wrote, so nothing here depends on its parsing.

Pygments' SQL lexer knows no backticks, `#` comments or backslash escapes, and would break lines in them.
"""

import re
from functools import lru_cache
from html import escape

from markupsafe import Markup

_CLAUSES = (
    r"SELECT|FROM|WHERE|(?:GROUP|ORDER)\s+BY|HAVING|QUALIFY|LIMIT|UNION|INTERSECT|"
    r"(?:(?:LEFT|RIGHT|FULL|INNER|CROSS)\s+(?:OUTER\s+)?)?JOIN"
)
_WORDS = (
    "ALL|AND|AS|ASC|BETWEEN|BY|CASE|DESC|DISTINCT|ELSE|END|EXCEPT|EXISTS|FALSE|IN|IS|LIKE|NOT|NULL|ON|OR|"
    "OVER|PARTITION|THEN|TRUE|UNNEST|USING|WHEN|WITH"
)
_TOKEN = re.compile(
    r"(?P<comment>(?:--|#)[^\n]*|/\*.*?(?:\*/|\Z))"
    r"""|(?P<literal>'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|\b\d[\d.]*)"""
    rf"|(?P<clause>\b(?:{_CLAUSES})\b)|(?P<keyword>\b(?:{_WORDS})\b)"
    r"|`[^`]*`?|[\w.]+|[^\w()'\"`#/-]+|.",
    re.IGNORECASE | re.DOTALL,
)
_TAGS = {"comment": "i", "literal": "var", "clause": "b", "keyword": "b"}
_LONG_LINE = 60
_DEEPEST_INDENT = 6


def with_code(text: str) -> Markup:
    """A sentence in which what stands in backticks is code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


@lru_cache(maxsize=16)  # a question shows its answer's query again in the transcript
def highlight(sql: str) -> Markup:
    """A query written as one long line is also broken before each clause. Only white space changes."""
    sql = sql.strip()
    reflow = "\n" not in sql and len(sql) > _LONG_LINE
    parts: list[str] = []
    is_query = [True]  # for each open bracket: ORDER BY in a window, or FROM in EXTRACT, starts no line
    for token in _TOKEN.finditer(sql):
        text, kind = token[0], token.lastgroup
        if text == "(":
            is_query.append(False)
        elif text == ")" and len(is_query) > 1:
            is_query.pop()
        elif kind == "clause" and reflow:
            is_query[-1] |= text.upper() == "SELECT"
            if is_query[-1] and parts:
                parts[-1] = parts[-1].rstrip() + "\n" + "  " * min(len(is_query) - 1, _DEEPEST_INDENT)
        parts.append(f"<{_TAGS[kind]}>{escape(text)}</{_TAGS[kind]}>" if kind else escape(text))
    return Markup("".join(parts))

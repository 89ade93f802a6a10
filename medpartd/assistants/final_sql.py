"""Which query a reply gives as its answer."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from medpartd.assistants.answer import Reply

_FENCE = re.compile(r"(`{3,}|~{3,})[ \t]*(?:([\w-]+)[ \t]*\r?\n|(sql)\s)?(.*?)\1", re.S | re.I)
_SQL_TAG = re.compile(r"sql|^(bigquery|bq|postgres|duckdb|snowflake|redshift|trino|oracle)$", re.I)
# "Select a year" and "With pleasure" start no query.
_STARTS_AS_QUERY = re.compile(
    r"(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*+"
    r"(?:(?:SELECT|select)\b|(?i:select\b(?=.*\bfrom\b)|with\s+(?:recursive\s+)?"
    r"(?:\w+|[`\"].+?[`\"])\s*(?:\([^)]*\)\s*)?\bas\s*(?:(?:not\s+)?materialized\s*)?\())",
    re.S,
)
_PROSE_AFTER_QUERY = re.compile(
    # After a semicolon; or after a blank line, where the next line ends as a sentence and has no comment.
    r"(?:;[ \t]*\r?\n\s*|\n[ \t]*\r?\n\s*+"
    r"(?!(?:Where|And|Or|Having)\b)(?=(?:(?!--|#).)*[.!][ \t\r]*(?:\n|$)))"
    r"(?=(?!(?:Select|With|Insert|Update|Delete|Drop|Create|Alter)\b)[A-Z][a-z]+\b)"
)
_ASIDE = re.compile(
    r"check|verif|confirm|alternativ|instead|if you|you (can|could)|\btried\b|^\W*for an? ", re.I | re.M
)
_HEADING = re.compile(r"^\s*(?:#|\*\*).*", re.M)
_ANSWER = re.compile(
    r"\b(?:final|answer(?:ing)?) (?:query|sql)|\banswers\b|^\W*(?:the |final )?answer\b", re.I
)


@dataclass(frozen=True)
class SqlBlock:
    lead_in: str  # the sentence before it, after any heading
    sql: str


def json_object(text: str) -> dict[str, Any]:
    """Empty where the text is none."""
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith("{"):
            return dict(json.loads(text, strict=False))
    return {}


def reply_object(text: str) -> dict[str, Any]:
    """The object with `sql` or `text` that is the whole of a text, bare or fenced."""
    fields = json_object(text.strip().strip("`~").removeprefix("json"))
    return fields if fields.keys() & {"sql", "text"} else {}


def understood(reply: Reply) -> Reply:
    """With its final SQL, whether it came bare, fenced or in JSON. Every source's reply goes through this."""
    given = {"sql": reply.sql, "text": reply.text}
    for name, value in list(given.items()):
        if fields := reply_object(value or ""):
            given[name] = None
            given |= {
                each: fields[each] for each in given if not given[each] and isinstance(fields.get(each), str)
            }
    reply = reply.model_copy(update={"sql": given["sql"], "text": given["text"] or ""})
    reply.sql = final_sql(reply)
    return reply


def sql_blocks(text: str) -> list[SqlBlock]:
    """The fenced queries in a text, or the text itself where it begins as a query."""
    found: list[SqlBlock] = []
    previous_end = 0
    for fence in _FENCE.finditer(text):
        tag, body = fence[2] or fence[3] or "", fence[4]
        if tag.upper() in ("SELECT", "WITH"):
            tag, body = "", f"{tag}\n{body}"
        if isinstance(in_json := reply_object(body).get("sql"), str):
            tag, body = "sql", in_json
        if body.strip() and (_SQL_TAG.search(tag) or _STARTS_AS_QUERY.match(body)):
            before = text[previous_end : fence.start()].strip()
            headings = _HEADING.findall(before)[-1:] if found else []
            sentence = re.split(r"\n|[.!?] ", before)[-1]
            found.append(SqlBlock("\n".join([*headings, sentence]), body.strip()))
        previous_end = fence.end()
    return [SqlBlock("", _bare_query(text))] if not previous_end and _STARTS_AS_QUERY.match(text) else found


def _bare_query(text: str) -> str:
    """Without the sentences that explain it."""
    end = _PROSE_AFTER_QUERY.search(text)
    query = text[: end.start() + 1] if end else text
    is_cut_inside = any(query.count(quote) % 2 for quote in "'\"") or query.count("/*") > query.count("*/")
    return (text if is_cut_inside else query).strip()


def final_sql(reply: Reply) -> str | None:
    """The query that the reply names or gives, else the last that ran, else the last that was tried."""
    if reply.declined:
        return None  # what it ran was only to look around
    if reply.sql and reply.sql.strip():
        fenced = sql_blocks(reply.sql) if not _STARTS_AS_QUERY.match(reply.sql) else []
        return final_sql(Reply(text=reply.sql)) if fenced else reply.sql.strip()
    said_earlier = (each.text for each in reply.messages if each.role == "assistant")
    tried = [(use.sql.strip(), use.failed) for use in reply.tool_uses() if use.sql]
    ran = [sql for sql, failed in tried if not failed]
    given = sql_blocks(reply.text)
    prose = _flat(reply.text)
    best_first = (
        [block.sql for block in given if _ANSWER.search(block.lead_in)],
        [block.sql for block in given if not _ASIDE.search(block.lead_in)],
        [block.sql for block in given if _flat(block.sql) in map(_flat, ran)],
        sorted((sql for sql in ran if _flat(sql) in prose), key=len) if not given else [],
        ran,
        [block.sql for block in given],
        [sql for sql, _ in tried],
        [block.sql for text in said_earlier for block in sql_blocks(text)],
    )
    return next((candidates[-1] for candidates in best_first if candidates), None)


def _flat(sql: str) -> str:
    return " ".join(sql.split()).rstrip("; ").casefold()

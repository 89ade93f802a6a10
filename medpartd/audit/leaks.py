"""`leak`: questions that the prompt gives away."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache, partial

import pyarrow as pa
from sqlglot import exp

from medpartd.audit.context import AuditContext
from medpartd.audit.data import AnswerKey, AuditedData, InvalidQuestion
from medpartd.audit.report import AuditResult, Remark
from medpartd.audit.trees import normal_text
from medpartd.audit.variants import year_literals
from medpartd.errors import MedpartdError
from medpartd.judge.verdict import NotJudged
from medpartd.phrases import counted
from medpartd.sql.errors import QueryError
from medpartd.sql.parsing import parse
from medpartd.suites.glossary import ExampleTurn
from medpartd.suites.questions import Question

_SAME_WORDING = 0.9  # the share of words that match, in order
_COMMON_COUNT = 1000  # a lone count below this is in many results by chance
_FEWEST_WORDS = 6  # a shorter phrase turns up in any text


@dataclass(frozen=True)
class _YearlessQuery:
    """What is compared of a query, with its years blanked. All is empty for SQL that does not parse."""

    text: str = ""
    tables: frozenset[str] = frozenset()
    constants: frozenset[str] = frozenset()

    @classmethod
    def of(cls, sql: str, dialect: str) -> "_YearlessQuery":
        try:
            tree = parse(sql, dialect).copy()
        except MedpartdError:
            return cls()
        for literal in year_literals(tree):
            literal.set("this", "0")
        return cls(
            normal_text(tree, dialect),
            frozenset(table.name.lower() for table in tree.find_all(exp.Table)),
            frozenset(literal.name.casefold() for literal in tree.find_all(exp.Literal)),
        )


@dataclass(frozen=True)
class _ExampleWithResults:
    number: int
    example: ExampleTurn
    query: _YearlessQuery
    results: dict[AuditedData, pa.Table]  # empty if it does not run
    error: str = ""


def check_leaks(audit: AuditContext) -> AuditResult:
    taught = [data for data in audit.databases.values() if data.suite.files.named]
    if not taught:
        return AuditResult("the set has no glossary, rules or examples")
    result, shown, broken, count = AuditResult(), defaultdict(list), [], 0
    for databases in audit.sharing(lambda files: files.examples).values():
        examples = databases[0].suite.instructions.examples
        count += len(examples)
        for number, turn in (
            (at, turn) for at, each in enumerate(examples, 1) for turn in each.turns if turn.sql
        ):
            tried = [_with_results(audit, data, number, turn) for data in databases]
            for data, example in zip(databases, tried, strict=True):
                shown[data].append(example)
            # A file that several databases share may have examples for each of them.
            if all(each.error for each in tried):
                detail = f"Its result cannot be compared, as it does not run: {tried[0].error}"
                broken.append(Remark(f"example {number}", detail, turn.sql))
    for data in taught:
        prose = _words(replace(data.suite.instructions, examples=()).prompt((), data.dialect))
        result.add(
            audit.check_each(data.suite.questions.turns, partial(_check_question, audit, shown[data], prose))
        )
    result.findings += broken
    result.summary = (
        f"{counted(result.examined, 'question')} compared with {counted(count, 'example')}, "
        "the rules and the glossary"
    )
    return result


def _with_results(
    audit: AuditContext, data: AuditedData, number: int, example: ExampleTurn
) -> _ExampleWithResults:
    sql = example.sql or ""
    query = _YearlessQuery.of(sql, data.dialect)
    try:
        results = {each: each.query(sql) for each in audit.data_then_stand_in(data)}
    except QueryError as error:
        return _ExampleWithResults(number, example, query, {}, str(error))
    return _ExampleWithResults(number, example, query, results)


def _check_question(
    audit: AuditContext, examples: Sequence[_ExampleWithResults], prose: str, question: Question
) -> AuditResult:
    data = audit.data_of(question)
    queries = [_YearlessQuery.of(sql, data.dialect) for sql in question.queries if examples]
    answer_key = cache(partial(audit.answer_key, question))
    findings = [
        Remark(question.id, f"Example {each.number} (“{each.example.question}”) {how}.", each.example.sql)
        for each in examples
        if (how := _how_it_leaks(each, question, queries, answer_key))
    ]
    rules = data.suite.files.rules
    places = f"{rules.name} or the glossary" if rules else "the glossary"
    for what, wording in (("wording", question.question), *(("SQL", sql) for sql in question.queries)):
        words = _words(wording)
        if len(words.split()) >= _FEWEST_WORDS and words in prose:
            findings.append(Remark(question.id, f"Its {what} is in {places}."))
    return AuditResult(examined=1, findings=findings)


def _how_it_leaks(
    shown: _ExampleWithResults,
    question: Question,
    queries: Sequence[_YearlessQuery],
    answer_key: Callable[[], AnswerKey],
) -> str | None:
    if shown.query.text and any(query.text == shown.query.text for query in queries):
        return "has its query, but for the year at most"
    same_constants = not queries or queries[0].constants == shown.query.constants
    asked, taught = _yearless_words(question.question), _yearless_words(shown.example.question)
    if asked == taught or (same_constants and SequenceMatcher(None, asked, taught).ratio() >= _SAME_WORDING):
        return "asks the same in nearly the same words"
    shares_a_table = any(query.tables & shown.query.tables for query in queries)
    if shares_a_table and _holds_the_answer(shown, answer_key, same_constants):
        return "gives its result"
    return None


def _holds_the_answer(
    shown: _ExampleWithResults, answer_key: Callable[[], AnswerKey], same_constants: bool
) -> bool:
    try:
        key = answer_key()
        table = shown.results.get(key.data)
        if table is None or not (verdict := key.without_tolerance().pass_of(table)):
            return False
    except (InvalidQuestion, NotJudged):
        return False
    expected = key.alternatives[verdict.matched or 0].result
    if expected.rows * len(expected.columns) > 1:
        return True
    value = expected.columns[0].cell(0) if expected.rows else None
    if isinstance(value, int) and abs(value) < _COMMON_COUNT:
        return same_constants
    return value is not None


def _words(text: str) -> str:
    """With a space at each end too, so that `in` matches whole words only."""
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])


def _yearless_words(text: str) -> list[str]:
    return _words(re.sub(r"\b(19|20)\d\d\b", "year", text)).split()

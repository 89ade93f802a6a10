"""A run and the history as Markdown: EVAL_run<N>.md and EVAL.md."""

from collections.abc import Callable, Iterator, Sequence

from medpartd.phrases import counted, listed
from medpartd.report import side_by_side, wording
from medpartd.report.cells import shown_rows
from medpartd.report.costs import cost
from medpartd.report.findings import Findings
from medpartd.report.markup import (
    block_quote,
    bullets,
    code_block,
    escape,
    paragraphs,
    prose,
    table,
    with_bold,
)
from medpartd.report.turns import ShownTurn, shown_turns
from medpartd.runs.comparison import describe_change
from medpartd.runs.history import History
from medpartd.runs.models import Judgment, Preview, Score, Status
from medpartd.runs.record import Record
from medpartd.runs.scores import QuestionScore

_MOST_IDS = 50


def run_file_name(record: Record) -> str:
    return f"EVAL_run{record.number}.md"


def preview_table(preview: Preview) -> str:
    """Cells that differ from the other result are bold."""
    rows = shown_rows(preview)
    body = []
    for row in rows:
        if row.follows_gap:
            body.append(["…"] * len(preview.columns))
        texts = [(escape(cell.text), cell.differs) for cell in row.cells]
        body.append([f"**{text}**" if differs and text else text for text, differs in texts])
    count = counted(preview.row_count, "row")
    return paragraphs(
        table([escape(name) for name in preview.columns], body) if preview.columns else "",
        f"{count}." if len(rows) == preview.row_count else f"{len(rows)} of {count}.",
    )


def run_page(findings: Findings) -> str:
    return paragraphs(
        f"# {escape(findings.title)}",
        run_summary(findings),
        section("Questions", _questions(findings.questions)),
        section("Failures", *_details(findings, "fail")),
        section("Not judged", *_details(findings, "error")),
        section("Possibly right by luck", _luck(findings)),
        section("Unsupported figures", unsupported_table(findings)),
    )


def history_page(history: History) -> str:
    if not (latest := history.headline):
        return paragraphs("# Evaluation history", "There is no complete run of the whole question set yet.")
    head = ["Run", "Finished", "Answers", "Substantive", "Exact", "Cost", "What changed", "Note"]
    return paragraphs(
        f"# Evaluation history of {escape(latest.run.questions_file)}",
        f"Latest, [{latest.label}]({run_file_name(latest)}): {wording.score_line(latest.run.score)}.",
        bullets(map(escape, wording.caveats(latest.run))),
        table(head, (_history_row(history, record) for record in reversed(history.numbered))),
        "Each run is compared with the last one of the same assistant.",
    )


def _luck(findings: Findings) -> str:
    return bullets(
        f"**{escape(each.id)}:** {prose(each.detail)}" for found in findings.luck.values() for each in found
    )


def section(title: str, *blocks: str) -> str:
    return paragraphs(f"## {title}", *blocks) if any(blocks) else ""


def run_summary(findings: Findings, show_id: Callable[[str], str] = escape) -> str:
    run = findings.record.run
    facts = {
        "Answers": run.conditions.assistant.description,
        "Grader": run.conditions.grader and run.conditions.grader.description,
        "Refusals": wording.refusals_line(findings.score),
        "Data": run.conditions.data.description,
        "Ran": f"{wording.moment(run.started_at)}, in {wording.duration(run.seconds)}",
        "Repeats": run.repeats if run.repeats > 1 else "",
        "Usage": wording.usage_line(run.usage),
        "Of the passes": wording.qualified_passes(findings.questions),
        "What changed": findings.change.removeprefix("changed: "),
        "Note": run.note,
    }
    levels = [_score_row(f"Level {level}", score) for level, score in findings.levels.items()]
    tags = [_score_row(escape(tag), score) for tag, score in findings.tags.items()]
    measures = ["Substantive", "95% interval", "Exact", "95% interval"]
    together = findings.side_by_side
    return paragraphs(
        f"**{wording.score_line(findings.score)}.**",
        prose(wording.how_to_finish(findings.record)),
        block_quote(wording.caveats(run)),
        bullets(f"**{name}:** {escape(value)}" for name, value in facts.items() if value),
        table(["Questions", *measures], levels),
        table(["Tag", *measures], tags) if tags else "",
        section("Side by side", side_by_side.markdown(together)) if together else "",
        _comparison(findings, show_id),
    )


def _score_row(name: str, score: Score) -> list[str]:
    phrases = (wording.metric, wording.interval_text)
    return [name, *(say(score, measure) for measure in wording.MEASURES for say in phrases)]


def _comparison(findings: Findings, show_id: Callable[[str], str]) -> str:
    if not (comparison := findings.comparison):
        return ""
    groups = {"Fixed": comparison.fixed, "Broke": comparison.broke, "Still failing": comparison.still_failing}
    return section(
        f"Against {escape(comparison.before.label)}",
        escape(comparison.conclusion),
        bullets(
            f"**{name}:** {listed([*map(show_id, ids)], _MOST_IDS)}" for name, ids in groups.items() if ids
        ),
    )


def qualified_verdict(question: QuestionScore) -> str:
    return escape(", ".join([wording.verdict_word(question), *wording.remarks(question)]))


def _questions(questions: list[QuestionScore]) -> str:
    metered = any(wording.is_metered(each.usage) for question in questions for each in question.attempts)
    rows = []
    for each in questions:
        usage = [escape(wording.usage_line(each.usage))] if metered else []
        rows.append(
            [
                escape(each.id),
                str(each.info.level),
                escape(each.info.question),
                qualified_verdict(each),
                *usage,
            ]
        )
    return table(["Id", "Level", "Question", "Verdict", *(["Usage"] if metered else [])], rows)


def unsupported_table(findings: Findings, limit: int | None = None) -> str:
    questions = [each for each in findings.questions if each.unsupported][:limit]
    rows = [
        [escape(each.id), qualified_verdict(each), escape(wording.unsupported_figures(each))]
        for each in questions
    ]
    return table(["Id", "Verdict", "Figures that no result bears out"], rows) if rows else ""


def turn_by_turn(turns: Sequence[ShownTurn], *, results: bool) -> str:
    """What was expected beside what was answered. Unsupported figures are bold."""
    blocks = []
    for turn in turns:
        if len(turns) > 1:
            heading = f"**Turn {turn.number}, {turn.verdict}:** {escape(turn.info.question)}"
            blocks += [heading, prose(turn.outcome.reason)]
        blocks.append(turn.expected_refusal and f"Expected: {turn.expected_refusal}")
        for name, sql, result in (
            ("Expected", turn.expected_sql, turn.judgment.expected),
            ("Answer", turn.outcome.sql, turn.judgment.actual),
        ):
            if sql:
                blocks += [f"{name}:", code_block(sql), preview_table(result) if result and results else ""]
        said = with_bold(turn.said)
        blocks.append(said and f"> {said}")
    return paragraphs(*blocks)


def _details(findings: Findings, status: Status) -> Iterator[str]:
    for question in findings.questions:
        if question.status != status:
            continue
        shown, points = question.shown, []
        if failure := findings.failures.get(question.id):
            points.append(f"**{wording.category_words(failure.category)}:** {prose(failure.evidence)}")
            points.append(f"**Fix in:** {escape(failure.fix_in)}")
            if failure.same_shape:
                points.append(f"**Same shape:** {escape(listed(failure.same_shape))}")
        judgment = findings.record.judgment(question.id, shown.attempt)
        for each in judgment.assertions if judgment else ():
            verdict = wording.STATUS_WORDS[each.status] + (", model-graded" if each.model_graded else "")
            points.append(f"**Assertion ({verdict}):** {escape(each.text)}: {escape(each.evidence)}")
        answer = findings.record.answer(question.id, shown.attempt)
        turns = shown_turns(question.info, answer, judgment or Judgment(outcome=shown))
        yield paragraphs(
            f"### {escape(question.id)}: {escape(question.info.question)}",
            f"Hint: {escape(question.info.hint)}" if question.info.hint else "",
            prose(shown.reason),
            bullets(points),
            turn_by_turn(turns, results=False),
        )


def _history_row(history: History, record: Record) -> list[str]:
    run, score = record.run, record.run.score
    texts = (
        wording.moment(run.finished_at or run.started_at),
        run.conditions.assistant.description,
        *(wording.metric(score, measure) for measure in wording.MEASURES),
        cost(run.usage),
        describe_change(history.listed_previous(record), record),
        run.note,
    )
    return [f"[{record.number}]({run_file_name(record)})", *map(escape, texts)]

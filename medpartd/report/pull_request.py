"""Runs as a build shows them: JUnit XML, and a short Markdown summary. Neither has a private cell."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from medpartd.phrases import listed
from medpartd.report import side_by_side, wording
from medpartd.report.findings import Findings
from medpartd.report.markup import block_quote, bullets, escape, paragraphs, printable, prose
from medpartd.runs.comparison import Comparison
from medpartd.runs.privacy import without_reasons
from medpartd.runs.record import Record
from medpartd.runs.scores import QuestionScore, by_question
from medpartd.runs.side_by_side import SideBySide

_MOST_BROKEN = 10


@dataclass(frozen=True)
class GatedRun:
    findings: Findings
    comparison: Comparison | None  # with the gate's baseline, else with the run before
    shortfalls: Sequence[str]


def junit(runs: Sequence[GatedRun]) -> str:
    """A test suite for each run, and a test for each question."""
    root = ElementTree.Element("testsuites", name="medpartd")
    for contender in SideBySide([each.findings.record for each in runs]).contenders:
        run, questions = contender.record.run, _shareable(contender.record).values()
        statuses = [each.status for each in questions]
        counts = {
            "tests": len(statuses),
            "failures": statuses.count("fail"),
            "errors": statuses.count("error"),
        }
        suite = _element(root, "testsuite", name=contender.name, time=run.seconds, **counts)
        for question in questions:
            deciding, seconds = question.deciding, sum(each.seconds for each in question.attempts)
            case = _element(
                suite, "testcase", classname=contender.name, name=question.id, time=round(seconds, 3)
            )
            if question.status != "pass":
                tag = "failure" if question.status == "fail" else "error"
                problem = _element(case, tag, message=deciding.reason, type=deciding.cause)
                problem.text = _as_xml_text("\n\n".join(filter(None, (question.info.question, deciding.sql))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def summary(runs: Sequence[GatedRun]) -> str:
    records = [each.findings.record for each in runs]
    complete = all(each.run.complete for each in records)
    verdict = "failed" if any(each.shortfalls for each in runs) else "passed" if complete else "incomplete"
    return (
        paragraphs(
            f"## medpartd: {verdict}",
            side_by_side.markdown(SideBySide(records)) if records[1:] else "",
            *map(_of_run, runs),
        )
        + "\n"
    )


def _of_run(gated: GatedRun) -> str:
    findings, comparison = gated.findings, gated.comparison
    run, questions = findings.record.run, _shareable(findings.record)
    broke = comparison.broke if comparison else []
    lines = [
        f"**{escape(each)}** broke: {escape(questions[each].info.question[:200])} "
        f"{escape(questions[each].shown.reason[:300])}"
        for each in broke[:_MOST_BROKEN]
    ]
    if broke[_MOST_BROKEN:]:
        lines.append(f"Also broken: {escape(listed(broke[_MOST_BROKEN:]))}")
    if comparison and comparison.fixed:
        lines.append(f"Fixed: {escape(listed(comparison.fixed))}")
    return paragraphs(
        f"### {escape(findings.title)}: {escape(run.conditions.assistant.description)}",
        f"{wording.score_line(findings.score)}. Cost: {escape(wording.cost(run.usage))}.",
        prose(wording.how_to_finish(findings.record)),
        *(f"**{escape(each)}**" for each in gated.shortfalls),
        escape(f"Against {comparison.before.label}: {comparison.conclusion}") if comparison else "",
        bullets(lines),
        block_quote(each.line for each in wording.notices(run) if each.serious),
    )


def _shareable(record: Record) -> Mapping[str, QuestionScore]:
    return record.questions if record.run.public else by_question(without_reasons(record.results)[0])


def _element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(
        parent, tag, {name: _as_xml_text(each) for name, each in attributes.items()}
    )


def _as_xml_text(value: object) -> str:
    return re.sub("[\ufffe\uffff]", "\N{REPLACEMENT CHARACTER}", printable(str(value)))

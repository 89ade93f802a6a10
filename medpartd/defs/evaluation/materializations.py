"""What the UI shows of each question and of the report, whether the run was launched there or elsewhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import dagster as dg

from medpartd.assistants.answer import Answer
from medpartd.defs.advice import in_ui_terms
from medpartd.defs.board import Held, Metadata
from medpartd.defs.question_sets import SetOutline
from medpartd.diagnosis.diagnose import Diagnoser, Failure
from medpartd.files import digest
from medpartd.report import wording
from medpartd.report.dashboard import changed_since, dashboard
from medpartd.report.findings import Findings
from medpartd.report.markdown import preview_table, turn_by_turn
from medpartd.report.markup import code_block, escape, paragraphs, prose
from medpartd.report.turns import shown_turns
from medpartd.runs.history import History, history_of
from medpartd.runs.models import Judgment, Preview
from medpartd.runs.record import Record
from medpartd.runs.scores import QuestionScore
from medpartd.suites.instructions import InstructionFiles
from medpartd.suites.suite import Suite

Attempts = Sequence[tuple[Answer, Judgment]]


@dataclass
class Pages:
    """It reads the history once; make another to see later runs. It never opens the database."""

    outline: SetOutline
    suite: Suite
    _diagnosers: dict[Record, Diagnoser] = field(default_factory=dict)
    _changes: dict[Record, str] = field(default_factory=dict)

    @cached_property
    def history(self) -> History:
        return history_of(self.suite)

    def expected(
        self, question_id: str, queries: Sequence[str], data: str, result: Callable[[], Preview | None]
    ) -> Held:
        def metadata() -> Metadata:
            [question] = self.suite.questions.select([question_id])
            shown = {"question": question.question, "data": data, **_sql(*queries[:1]), **_result(result())}
            return shown | ({"expect": question.expect} if question.expect else {})

        return self._held("expected_result", question_id, digest(queries, data), metadata)

    def answer(self, record: Record, score: QuestionScore) -> Held:
        def metadata() -> Metadata:
            return {
                "question": score.info.question,
                **_sql(score.attempts[0].sql),
                "assistant": record.run.conditions.assistant.description,
                "tokens": score.usage.tokens,
                "cache_read_tokens": score.usage.cache_read_tokens,
                "usd": "unknown" if score.usage.known_usd is None else float(score.usage.usd),
                "bytes_billed": score.usage.bytes_billed,
                "record": record.run.id,
            }

        version = digest(record.run.id, [each.sql for each in score.attempts])
        return self._held("generated_sql", score.id, version, metadata)

    def judgment(self, record: Record, score: QuestionScore, attempts: Callable[[], Attempts]) -> Held:
        stale = self.staleness(record)
        version = digest(
            record.run.id, stale, [(each.status, each.exact, each.sql) for each in score.attempts]
        )
        verdict = "Right." if score.status == "pass" else "WRONG."
        description = " ".join(filter(None, [verdict, stale]))
        return self._held(
            "judgment", score.id, version, lambda: self._evidence(record, score, attempts()), description
        )

    def report(self) -> Held:
        history, hashes = self.history, self._hashes(self.history.headline)

        def metadata() -> Metadata:
            page = dashboard(history, hashes, self.outline.link)
            shown: Metadata = {"report": dg.MetadataValue.md(in_ui_terms(page))}
            if last := history.headline:
                shown |= {
                    "run": last.number,
                    "substantive_accuracy": round(float(last.run.score.accuracy), 4),
                    "exact_match": round(float(last.run.score.exact_match), 4),
                    "with_unsupported_figures": last.run.score.unsupported,
                    "not_declined": last.run.score.not_declined,
                    "wrongly_declined": last.run.score.wrongly_declined,
                    "html": dg.MetadataValue.path(last.report_file),
                }
                if comparison := Findings(history, last).comparison:
                    shown["change"] = (
                        f"Against {comparison.before.label}: {in_ui_terms(comparison.conclusion)}"
                    )
            return shown

        runs = [(each.run.id, each.run.seconds, each.accepted_at) for each in history.records]
        headline = wording.score_line(history.headline.run.score) if history.headline else None
        return self._held("run_report", None, digest(runs, hashes), metadata, headline)

    def staleness(self, record: Record) -> str:
        if record not in self._changes:
            self._changes[record] = changed_since(record, self._hashes(record))
        changed = self._changes[record]
        return changed and (
            f"Stale: the {changed} changed after this answer was made. "
            "To ask again, materialize its `generated_sql` partition."
        )

    def _hashes(self, record: Record | None) -> dict[str, str]:
        """The hashes of what the run's assistant would be taught today."""
        project = self.suite.project
        own = record and project.settings.assistants.get(record.run.conditions.assistant.name)
        files = InstructionFiles.of(own, project.root) if own else InstructionFiles()
        return self.suite.taught_by(files).hashes()

    def _evidence(self, record: Record, score: QuestionScore, attempts: Attempts) -> Metadata:
        answer, shown = next(each for each in attempts if each[1].outcome.attempt == score.shown.attempt)
        diagnoser = self._diagnosers.setdefault(record, Diagnoser(self.history, record))
        failure, stale = diagnoser.failure(score.id, attempts), self.staleness(record)
        metadata: Metadata = {
            "question": score.info.question,
            "verdict": score.status,
            "reason": in_ui_terms(score.shown.reason),
            **({"stale": stale} if stale else {}),
            "evidence_page": dg.MetadataValue.md(_page(score, answer, shown, failure, stale)),
        }
        if failure:
            metadata |= {
                "category": failure.category,
                "evidence": in_ui_terms(failure.evidence),
                "fix_in": in_ui_terms(failure.fix_in),
                "same_shape": ", ".join(failure.same_shape),
            }
        return metadata | {
            **({"unsupported": wording.unsupported_figures(score)} if score.unsupported else {}),
            **({"expect": score.info.expect} if score.info.expect else {}),
            **({"wrong_turn": score.shown.wrong_turn} if score.shown.wrong_turn else {}),
            **({"grader": grader.description} if (grader := record.run.conditions.grader) else {}),
            "unsupported_figures": len(score.unsupported),
            "substantive": score.pass_rate,
            "exact": score.exact_rate,
            "model_graded": score.shown.model_graded,
            "assistant": record.run.conditions.assistant.description,
            "data": record.run.conditions.data.description,
            "record": record.run.id,
        }

    def _held(
        self,
        asset: str,
        question_id: str | None,
        version: str,
        metadata: Callable[[], Metadata],
        description: str | None = None,
    ) -> Held:
        store = self.suite.data.store
        key = self.outline.key(asset)
        return Held(key, question_id, version, lambda: metadata() | {"store": store}, description)


def _page(score: QuestionScore, answer: Answer, shown: Judgment, failure: Failure | None, stale: str) -> str:
    """The question, the verdict, the diagnosis, both queries and both results."""
    outcome = shown.outcome
    diagnosis = failure and paragraphs(
        f"**{wording.category_words(failure.category)}:** {prose(in_ui_terms(failure.evidence))}",
        f"**Fix in:** {prose(in_ui_terms(failure.fix_in))}",
    )
    return paragraphs(
        f"## {escape(score.id)}: {escape(score.info.question)}",
        f"**{wording.verdict_word(score).capitalize()}.** {prose(in_ui_terms(outcome.reason))}",
        prose(stale),
        diagnosis or "",
        *(f"- **{each.status}:** {escape(each.text)}: {escape(each.evidence)}" for each in shown.assertions),
        turn_by_turn(shown_turns(score.info, answer, shown), results=True),
    )


def _sql(sql: str | None = None) -> Metadata:
    return {"sql": dg.MetadataValue.md(code_block(sql))} if sql else {}


def _result(preview: Preview | None) -> Metadata:
    return (
        {"rows": preview.row_count, "result": dg.MetadataValue.md(preview_table(preview))} if preview else {}
    )

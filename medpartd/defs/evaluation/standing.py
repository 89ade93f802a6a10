"""Where each question of a set stands, from its records: the UI's partitions and its checks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import dagster as dg

from medpartd.defs.advice import in_ui_terms
from medpartd.defs.board import Held
from medpartd.defs.evaluation.materializations import Pages
from medpartd.defs.question_sets import SetOutline
from medpartd.phrases import listed
from medpartd.report.markup import escape, table
from medpartd.runs.last_validation import Validation, last_validations
from medpartd.runs.models import Preview
from medpartd.runs.record import Record
from medpartd.runs.scores import QuestionScore

_MOST_LINKS = 200
_CHECKS = {
    "valid": ("expected_result", "The question file can be read, and each expected query runs."),
    "no_wrong_answers": ("judgment", "The latest answer to each question is right."),
    "all_judged": ("judgment", "The latest try at each question got a verdict."),
}


def check_specs(outline: SetOutline) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(name, asset=outline.key(asset), description=description)
        for name, (asset, description) in _CHECKS.items()
    ]


def faulty_file(outline: SetOutline, fault: str) -> dg.AssetCheckEvaluation:
    key = outline.key("expected_result")
    return dg.AssetCheckEvaluation(key, "valid", passed=False, description=in_ui_terms(fault))


def has_answer(score: QuestionScore) -> bool:
    return all(each.sql or each.status != "error" for each in score.attempts)


@dataclass
class Standing:
    pages: Pages

    @cached_property
    def answered(self) -> dict[str, Record]:
        """By question, the run that asked for its latest answer."""
        return self._latest(lambda record, score: not record.run.rejudged_from and has_answer(score))

    @cached_property
    def judged(self) -> dict[str, Record]:
        return self._latest(lambda _, score: score.status != "error")

    def held(self) -> list[Held]:
        pages = self.pages
        return [
            *self._expected(),
            *(pages.answer(record, record.questions[each]) for each, record in self.answered.items()),
            *(
                pages.judgment(record, record.questions[each], partial(record.attempts_at, each))
                for each, record in self.judged.items()
            ),
            *([pages.report()] if pages.history.records else []),
        ]

    def checks(self) -> Iterator[dg.AssetCheckEvaluation]:
        tried = {each: record.questions[each] for each, record in self._tried.items()}
        ids = self.pages.suite.questions.ids
        checked = sum(each in tried or each in self._validations for each in ids)
        sound = f"The file can be read. {checked} of its {len(ids)} questions have been run."
        yield self._check("valid", self._invalid(tried), "Invalid", sound=sound)
        if verdicts := [record.questions[each] for each, record in self.judged.items()]:
            wrong = {each.id: each.shown.reason for each in verdicts if each.status == "fail"}
            yield self._check("no_wrong_answers", wrong, f"{len(wrong)} of {len(verdicts)} wrong")
        if tried:
            errors = {each.id: each.deciding.reason for each in tried.values() if each.status == "error"}
            unasked = {each: "Not asked yet." for each in ids if each not in tried}
            yield self._check("all_judged", errors | unasked, "Not judged", dg.AssetCheckSeverity.WARN)

    @cached_property
    def _tried(self) -> dict[str, Record]:
        return self._latest(lambda _, score: True)

    @cached_property
    def _validations(self) -> dict[str, Validation]:
        return last_validations(self.pages.suite)

    def _latest(self, counts: Callable[[Record, QuestionScore], bool]) -> dict[str, Record]:
        """By question, the latest run that `counts`. A rejudge dates from when its answers were made."""
        ids, found = self.pages.suite.questions.ids, dict[str, Record]()
        records = sorted(
            self.pages.history.records, key=lambda each: (each.run.asked_at, each.run.started_at)
        )
        for record in reversed(records):
            if len(found) < len(ids) and record.is_readable:
                scores = (record.questions[each] for each in ids if each in record.questions)
                found = {score.id: record for score in scores if counts(record, score)} | found
        return {each: found[each] for each in ids if each in found}

    def _newer_validation(self, question_id: str, record: Record | None) -> Validation | None:
        validation = self._validations.get(question_id)
        is_older = validation and record and validation.at < (record.run.finished_at or record.run.started_at)
        return None if is_older else validation

    def _expected(self) -> Iterator[Held]:
        valid = self._latest(lambda _, score: score.status != "error" or has_answer(score))
        for each in self.pages.suite.questions.ids:
            record = valid.get(each)
            if (found := self._newer_validation(each, record)) and not found.problem:
                yield self.pages.expected(
                    each, found.queries, found.data, partial(getattr, found, "expected")
                )
            elif record:
                queries, data = record.questions[each].info.queries, record.run.conditions.data.description
                yield self.pages.expected(each, queries, data, partial(_expected_result, record, each))

    def _invalid(self, tried: Mapping[str, QuestionScore]) -> dict[str, str]:
        """Leaves out questions that were edited since they failed, as they may be mended."""
        questions, problems = self.pages.suite.questions, {}
        for question in questions.questions:
            version, score = questions.version_of(question), tried.get(question.id)
            if found := self._newer_validation(question.id, self._tried.get(question.id)):
                if found.problem and found.version == version:
                    problems[question.id] = found.problem
            elif score and score.deciding.cause == "invalid_question" and score.info.version == version:
                problems[question.id] = score.deciding.reason
        return problems

    def _check(
        self,
        name: str,
        reasons: Mapping[str, str],
        heading: str,
        severity: dg.AssetCheckSeverity = dg.AssetCheckSeverity.ERROR,
        sound: str | None = None,
    ) -> dg.AssetCheckEvaluation:
        outline, (asset, _) = self.pages.outline, _CHECKS[name]
        words = {each.id: each.question for each in self.pages.suite.questions.questions}
        rows = [
            [outline.link(each, asset), escape(words[each]), escape(in_ui_terms(reason))]
            for each, reason in list(reasons.items())[:_MOST_LINKS]
        ]
        links = {"questions": dg.MetadataValue.md(table(["Id", "Question", "Why"], rows))} if rows else {}
        return dg.AssetCheckEvaluation(
            outline.key(asset),
            name,
            passed=not reasons,
            severity=severity,
            description=f"{heading}: {escape(listed(list(reasons), 30))}" if reasons else sound,
            metadata={"count": len(reasons), "ids": list(reasons), **links},
        )


def _expected_result(record: Record, question_id: str) -> Preview | None:
    judgment = record.judgment(question_id)
    return judgment.expected if judgment else None

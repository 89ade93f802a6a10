"""Two runs side by side: what changed between them, what that fixed and broke, and whether it is chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from medpartd.phrases import listed
from medpartd.runs.models import LIMITS, Conditions, Outcome, TurnOutcome
from medpartd.runs.record import Record
from medpartd.runs.scores import QuestionScore, grouped
from medpartd.runs.statistics import MAX_REPEATS, SIGNIFICANCE, Counts, exact_p_value, repeats_needed

JUDGING_CHANGES = ("questions", "judging rules", "grader", "limits")  # these leave the answers as they were
_TAUGHT = ("glossary", "rules", "examples", "skill")


def what_changed(before: Conditions, after: Conditions) -> list[str]:
    changed = [part for part in (*_TAUGHT, "questions") if before.hashes.get(part) != after.hashes.get(part)]
    if before.hashes.get("prompt") != after.hashes.get("prompt") and not set(changed) & set(_TAUGHT):
        changed.append("prompt")
    if before.hashes.get("judge") != after.hashes.get("judge"):
        changed.append("judging rules")
    if any(
        before.settings.get(name, limit) != limit for name, limit in after.settings.items() if name in LIMITS
    ):
        changed.append("limits")
    old, new = before.assistant, after.assistant
    if (old.kind, old.name, old.version) != (new.kind, new.name, new.version):
        changed.append(new.kind + (f" ({old.name} → {new.name})" if old.name != new.name else ""))
    if (before.grader and before.grader.identity) != (after.grader and after.grader.identity):
        changed.append("grader")
    if before.data.fingerprint != after.data.fingerprint:
        changed.append("data")
    if before.data.warehouse != after.data.warehouse:
        changed.append("warehouse")
    return changed


def _graded_alike(before: Record, after: Record, question_id: str) -> bool:
    """Another grader accounts only for a failure that a grader found."""
    outcomes = (*before.questions[question_id].attempts, *after.questions[question_id].attempts)
    graded = any(each.model_graded and not each.substantive for each in outcomes)
    return not (graded and "grader" in what_changed(before.run.conditions, after.run.conditions))


def judged_alike(before: Record, after: Record, question_id: str) -> bool:
    same_judge = before.run.conditions.hashes.get("judge") == after.run.conditions.hashes.get("judge")
    return (
        same_judge and before.questions[question_id].info.version == after.questions[question_id].info.version
    )


def describe_change(before: Record | None, after: Record) -> str:
    if before is None:
        return "first run of its kind"
    changed = what_changed(before.run.conditions, after.run.conditions)
    description = f"changed: {', '.join(changed)}" if changed else "nothing changed"
    if after.run.rejudged_from == before.run.id:
        return f"rejudge of {before.label}; {description}"
    assistant = after.run.conditions.assistant
    unseen = f", unless the {assistant.kind} did" if assistant.may_change_unseen else ""
    return description if changed else f"{description}{unseen}: measuring variability"


@dataclass(frozen=True)
class Comparison:
    before: Record
    after: Record
    # With repeats, a question counts as passing when most of its attempts do.
    fixed: list[str]
    broke: list[str]
    still_failing: list[str]
    cleared: list[str]  # failed, but passed when asked again
    shifted: list[str]  # the pass rate moved, but stayed on its side of one half
    not_judged: list[str]
    edited: list[str]  # reworded, or judged by other rules: left out of the test
    judged_again: list[str]  # the earlier run's answers to these were judged by today's rules
    added: list[str]
    removed: list[str]
    through_accept_sql: list[str]
    p_value: float
    direction: float  # the change in passes, over the questions in the test
    repeats_needed: int | None
    repeats_usd: float

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @property
    def regressions(self) -> list[str]:
        edited = set(self.edited)
        return [each for each in self.broke if each not in edited]

    @property
    def regressed(self) -> bool:
        return bool(self.regressions) or (self.significant and self.direction < 0)

    @property
    def replayed(self) -> bool:
        """Both runs judged fixed answers, so repeats could add nothing."""
        return _is_replay(self.before, self.after)

    @property
    def conclusion(self) -> str:
        return self.conclusion_naming({})

    def conclusion_naming(self, labels: Mapping[str, str]) -> str:
        """With a shorter label in place of each id that has one."""

        def named(ids: list[str]) -> str:
            return listed([labels.get(each, each) for each in ids])

        notes = (f"{note}: {named(ids)}." for note, ids in self._caveats() if ids)
        return " ".join(filter(None, (self._flips(named(self.shifted)), self._chance(), *notes)))

    def _flips(self, shifted: str) -> str:
        if self.fixed or self.broke:
            return f"{len(self.fixed)} fixed and {len(self.broke)} broken."
        if len(self.not_judged) == len(self.after.questions):
            return ""
        if self.cleared:
            return "Nothing broke."
        return f"Pass rates moved on {shifted}." if shifted else "No verdict changed."

    def _chance(self) -> str:
        moved = {*self.fixed, *self.broke, *self.shifted} - set(self.edited)
        asked_again = [each for each in self.broke if self.after.questions[each].rechecks]
        if moved and moved == set(asked_again):
            return f"Asked again, {listed(asked_again)} went on failing."
        if not moved:
            return ""
        if self.significant:
            return f"{'Better' if self.direction > 0 else 'Worse'} beyond chance (p = {self.p_value:.2g})."
        if len(moved) == 1:
            doubt = f"One flip may be variability (p = {self.p_value:.2g})."
        elif self.direction:
            doubt = f"The difference may be variability (p = {self.p_value:.2g})."
        else:
            doubt = "The score is level, but on different questions; each flip may be variability."
        if self.replayed:
            return f"{doubt} These answers are fixed, so repeats would add nothing."
        if self.repeats_needed is None:
            return f"{doubt} Even {MAX_REPEATS} repeats would not tell at these pass rates."
        cost = f", about ${self.repeats_usd:.2f} in all," if self.repeats_usd else ""
        return f"{doubt} At these rates, --repeats {self.repeats_needed} on both sides{cost} would tell."

    def _caveats(self) -> Sequence[tuple[str, list[str]]]:
        by_edits = [each for each in (*self.fixed, *self.broke) if each in self.edited]
        changed = what_changed(self.before.run.conditions, self.after.run.conditions)
        rules = next((each for each in ("judging rules", "grader") if each in changed), "questions")
        open_now = [each for each in self.not_judged if self.after.questions[each].status == "error"]
        open_then = [each for each in self.not_judged if self.after.questions[each].status != "error"]
        return (
            ("Failed, but passed when asked again", self.cleared),
            (f"Due to changed {rules}, not to the assistant", by_edits),
            (
                f"To compare like with like, {self.before.label} was judged by today's {rules}",
                self.judged_again,
            ),
            ("The score also moves with added questions", self.added),
            ("The score also moves with removed questions", self.removed),
            ("Passed through accept_sql", self.through_accept_sql),
            ("Not compared, as they are not judged yet", open_now),
            (f"Not compared, as {self.before.label} did not judge them", open_then),
        )


def compare(before: Record, after: Record) -> Comparison:
    earlier = _judged_again(before, after)
    again = {each: score for each, score in earlier.items() if score.status != "error"}
    alike = again.keys() | {
        each for each, score in earlier.items() if _held_where(score, after.questions[each])
    }
    old, new = before.questions | again, after.questions
    shared = [each for each in new if each in old]
    counts = {
        each: Counts(old[each].passes, old[each].judged, new[each].passes, new[each].judged)
        for each in shared
        if "error" not in (old[each].status, new[each].status)
    }
    edited = [
        each
        for each in shared
        if not ((each in alike or judged_alike(before, after, each)) and _graded_alike(before, after, each))
    ]
    tested = [counts[each] for each in counts.keys() - edited]
    direction = round(sum(each.shift for each in tested), 9)
    p_value = exact_p_value(tested)
    # Where gains and losses cancel, what is left to settle is whether the losses are real.
    in_doubt = tested if direction else [each for each in tested if each.shift < 0]
    undecided = p_value >= SIGNIFICANCE and in_doubt and not _is_replay(before, after)
    repeats = repeats_needed(in_doubt) if undecided else None
    sides = {each: (old[each].passing, new[each].passing) for each in counts}
    both_whole = before.run.whole and after.run.whole
    return Comparison(
        before,
        after,
        fixed=[each for each in counts if sides[each] == (False, True)],
        broke=[each for each in counts if sides[each] == (True, False)],
        still_failing=[each for each in counts if sides[each] == (False, False)],
        cleared=[each for each in counts if new[each].cleared],
        shifted=[
            each
            for each in counts
            if counts[each].shift
            and sides[each][0] == sides[each][1]
            and not (old[each].cleared or new[each].cleared)
        ],
        not_judged=[each for each in shared if each not in counts],
        edited=edited,
        judged_again=[each for each in again if again[each].passes != before.questions[each].passes],
        added=[each for each in new if each not in old and both_whole],
        removed=[each for each in old if each not in new and both_whole],
        through_accept_sql=[each for each in new if new[each].through_accept_sql],
        p_value=p_value,
        direction=direction,
        repeats_needed=repeats,
        repeats_usd=(repeats or 0) * sum(each.run.usage.usd / each.run.repeats for each in (before, after)),
    )


def _judged_again(before: Record, after: Record) -> dict[str, QuestionScore]:
    """The earlier run's questions as the later run judged them. A reworded one cannot be."""
    repeats = before.run.repeats
    scores = (
        QuestionScore(after.questions[question_id].info, outcomes[:repeats], outcomes[repeats:])
        for question_id, outcomes in grouped(after.results.earlier.get(before.run.id, ())).items()
        if question_id in after.questions and question_id in before.questions
    )
    return {each.id: each for each in scores}


def _held_where(earlier: QuestionScore, later: QuestionScore) -> bool:
    """Whether `later` fails a check that `earlier` passed, though it lacks a newer follow-up or grade."""
    for failure in later.attempts:
        if failure.status == "fail" and failure.cause != "assertion":
            at = (failure.wrong_turn or 1) - 1
            turns = [turn for each in earlier.attempts for turn in _turns(each)[at : at + 1]]
            if turns and all(each.status == "pass" or each.cause == "undecided" for each in turns):
                return True
    return False


def _turns(outcome: Outcome) -> Sequence[Outcome | TurnOutcome]:
    return outcome.turns if outcome.turns else (outcome,)


def _is_replay(before: Record, after: Record) -> bool:
    both_files = before.run.conditions.assistant.replayed and after.run.conditions.assistant.replayed
    return both_files or before.run.asked_at == after.run.asked_at

"""What a reply says in words, held to the results of its conversation."""

from contextlib import suppress

import anyio
import pyarrow as pa

from medpartd.assistants.answer import FiguresFound
from medpartd.judge.figures.reading import read_figures
from medpartd.phrases import listed
from medpartd.runs.account import Account
from medpartd.runs.figures import check_last_reply
from medpartd.runs.judging import TurnUnderTest
from medpartd.runs.models import PASS_MARKS, Judgment
from medpartd.sql.errors import QueryError


class Words:
    """Takes the turns of one answer, in order."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._results: list[pa.Table] = []

    async def judged(self, turn: TurnUnderTest, judgment: Judgment) -> Judgment:
        """The judgment of the turn's query, with what its text adds to that."""
        outcome = judgment.outcome
        found = turn.reply.figures or await self._check(turn, judgment)
        outcome.unsupported, outcome.contradicts = found.unsupported, found.contradict
        if found.contradict and (outcome.status != "fail" or outcome.model_graded):
            reason = f"Its text says {listed(found.unsupported, 3)}, which its own result contradicts."
            failed = {"status": "fail", "cause": "figures", "reason": reason}
            cleared = dict.fromkeys(("exact", "model_graded", *PASS_MARKS), False)
            judgment.outcome = outcome.model_copy(update=failed | cleared)
        return judgment

    async def _check(self, turn: TurnUnderTest, judgment: Judgment) -> FiguresFound:
        texts = [each.text for each in turn.answer.exchanges[turn.number - 1 : len(turn.whole.prompts)]]
        if not any(next(read_figures(text), None) for text in texts):
            return FiguresFound()
        result = await self._result(turn, judgment)
        if result is not None:
            self._results.append(result)
        elif turn.sql and not turn.reply.ran_sql and judgment.outcome.cause not in ("guard", "query"):
            return FiguresFound()  # it may have run where we cannot see
        exchanges = turn.answer.exchanges[: turn.number]
        check = await anyio.to_thread.run_sync(
            check_last_reply, exchanges, self._results, turn.context.prompt
        )
        if check.unsupported and await _has_moved(turn, judgment, result):
            return FiguresFound()
        return FiguresFound(
            unsupported=[each.text for each in check.unsupported],
            contradict=check.contradicts and result is not None and not turn.question.expect,
        )

    async def _result(self, turn: TurnUnderTest, judgment: Judgment) -> pa.Table | None:
        """The account still holds the result that was just judged."""
        not_run_yet = not (turn.needs_sql or turn.conditions.assistant.has_own_database)
        if turn.sql and (judgment.actual or not_run_yet):
            with suppress(QueryError):
                return await self._account.query(turn.sql)
        return None


async def _has_moved(turn: TurnUnderTest, judgment: Judgment, result: pa.Table | None) -> bool:
    """Its query is right, but no longer gives what was expected when the text was written."""
    if result is None or not (judgment.outcome.substantive and turn.reference.alternatives):
        return False
    return not (await anyio.to_thread.run_sync(turn.reference.judge, result, turn.sql)).substantive

"""Running the expected queries of questions, to learn which are valid."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial

import anyio

from medpartd.assistants.protocol import AssistantUnusable
from medpartd.databases.rows import Fetched
from medpartd.runs.account import Account, Shared
from medpartd.runs.background import each_at_once, run_watched
from medpartd.runs.budget import Budget
from medpartd.runs.events import OnEvent, QuestionValidated, ignore
from medpartd.runs.last_validation import keep_validations
from medpartd.runs.previews import preview
from medpartd.runs.reference import Reference, References, RunQuery
from medpartd.suites.questions import Question
from medpartd.suites.suite import Suite

# No later question would fare better, and without a disk a paid answer would be lost.
FATAL = (AssistantUnusable, OSError)


class Validator:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._references = {name: References(part) for name, part in suite.parts.items()}
        # Few at once, so that the first questions are being asked while the others are prepared.
        self._threads = anyio.CapacityLimiter(suite.any_database.concurrency)
        self._ahead: dict[str, Future[Reference]] = {}

    @contextmanager
    def working_ahead(self, questions: Iterable[Question]) -> Iterator[None]:
        """Begin on these at once, even while the event loop is held up. Only where queries are free."""
        pool = ThreadPoolExecutor(self._suite.any_database.concurrency)
        free = (each for each in questions if not self._suite.of(each).database.max_bytes_billed)
        self._ahead = {
            each.id: pool.submit(self._prepare, each, partial(self._run_free, each)) for each in free
        }
        try:
            yield
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            while running := [each for each in self._ahead.values() if each.running()]:
                self._suite.close()
                wait(running, 0.05)

    async def reference(self, question: Question, account: Account) -> Reference | Exception:
        def query(sql: str) -> Fetched:
            if account.shared.database.max_bytes_billed:
                return anyio.from_thread.run(account.query, sql)
            # With nothing to bill, the way through the event loop would cost more than a small query.
            anyio.from_thread.check_cancelled()
            return self._run_free(question, sql)

        with account.shared.budget.holding(account):
            try:
                if question.id in self._ahead:
                    await asyncio.wrap_future(self._ahead[question.id])
                    return self._ahead.pop(question.id).result()
                return await anyio.to_thread.run_sync(self._prepare, question, query, limiter=self._threads)
            except FATAL:
                raise
            except Exception as error:
                return error

    def _prepare(self, question: Question, query: RunQuery) -> Reference:
        return self._references[self._suite.of(question).database_name].of(question, query)

    def _run_free(self, question: Question, sql: str) -> Fetched:
        return self._suite.of(question).database.query(sql).fetched


def validated(question: Question, reference: Reference | Exception) -> QuestionValidated:
    if isinstance(reference, Exception):
        return QuestionValidated(question, problem=str(reference) or type(reference).__name__)
    expected = preview(reference.alternatives[0].result) if reference.alternatives else None
    return QuestionValidated(question, expected=expected)


def validate(
    suite: Suite, questions: Sequence[Question], max_cost: float, on_event: OnEvent = ignore
) -> list[QuestionValidated]:
    suite.require_data()
    suite.any_database.warm_up()
    suite.prompt_hash()  # reads the glossary, the rules and the examples
    shared, validator = Shared(suite.any_database, Budget(max_cost), suite.project.settings), Validator(suite)
    found: dict[str, QuestionValidated] = {}

    async def work(emit: OnEvent) -> None:
        async def check(question: Question) -> None:
            account = Account(
                shared.on(suite.of(question).database), {"run": "validate", "question": question.id}
            )
            found[question.id] = validated(question, await validator.reference(question, account))
            emit(found[question.id])

        await each_at_once(check, questions, shared.settings.concurrency, when_idle=True)

    run_watched(work, on_event, suite.close)
    keep_validations(suite, found.values())
    return [found[question.id] for question in questions]

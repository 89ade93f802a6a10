"""Running the expected queries of questions, to learn which are valid."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from threading import Lock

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
_BATCH_SECONDS = 0.015  # less than the wait after which a busy process starts other work


class Validator:
    def __init__(self, suite: Suite, in_turn: Iterable[Question] = ()) -> None:
        """`in_turn` are questions that will be wanted in this order, and so may be prepared in batches."""
        self._suite = suite
        self._references = {name: References(part) for name, part in suite.parts.items()}
        # Few at once, so that the first questions are being asked while the others are prepared.
        self._threads = anyio.CapacityLimiter(suite.any_database.concurrency)
        self._ahead: dict[str, Future[Reference]] = {}
        self._unbegun = {each.id: each for each in in_turn if self._is_free(each)}
        self._taking = Lock()

    @contextmanager
    def working_ahead(self, questions: Iterable[Question]) -> Iterator[None]:
        """Begin on these at once, even while the event loop is held up. Only where queries are free."""
        pool = ThreadPoolExecutor(self._suite.any_database.concurrency)
        free = filter(self._is_free, questions)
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
        def billed(sql: str) -> Fetched:
            return anyio.from_thread.run(account.query, sql)

        query = partial(self._run_unless_cancelled, question) if self._is_free(question) else billed
        with account.shared.budget.holding(account):
            try:
                while question.id in self._unbegun:
                    await anyio.to_thread.run_sync(self._prepare_batch, limiter=self._threads)
                if question.id in self._ahead:
                    with suppress(Exception):  # raised below, once it is forgotten: an outage may pass
                        await asyncio.wrap_future(self._ahead[question.id])
                    return self._ahead.pop(question.id).result()
                return await anyio.to_thread.run_sync(self._prepare, question, query, limiter=self._threads)
            except FATAL:
                raise
            except Exception as error:
                return error

    def _prepare(self, question: Question, query: RunQuery) -> Reference:
        return self._references[self._suite.of(question).database_name].of(question, query)

    def _prepare_batch(self) -> None:
        """Quick questions go faster in a row than with a change of thread for each."""
        due = time.monotonic() + _BATCH_SECONDS
        while time.monotonic() < due:
            with self._taking:
                if not (question := next(iter(self._unbegun.values()), None)):
                    return
                self._ahead[question.id] = prepared = Future[Reference]()
                del self._unbegun[question.id]
            try:
                prepared.set_result(self._prepare(question, partial(self._run_unless_cancelled, question)))
            except Exception as error:
                prepared.set_exception(error)

    def _is_free(self, question: Question) -> bool:
        return not self._suite.of(question).database.max_bytes_billed

    def _run_unless_cancelled(self, question: Question, sql: str) -> Fetched:
        """With nothing to bill, the way through the event loop would cost more than a small query."""
        anyio.from_thread.check_cancelled()
        return self._run_free(question, sql)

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
    shared = Shared(suite.any_database, Budget(max_cost), suite.project.settings)
    validator = Validator(suite, questions)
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

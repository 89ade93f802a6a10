"""Running a question's queries for the person who reviews it, as a run would, and within the ceilings."""

from collections.abc import AsyncIterator
from contextlib import closing
from dataclasses import dataclass, field

import anyio

from medpartd.errors import MedpartdError
from medpartd.runs.account import Account, Shared
from medpartd.runs.models import Preview
from medpartd.runs.reference import Reference
from medpartd.runs.validation import Validator
from medpartd.suites.questions import Question
from medpartd.web.results import first_rows
from medpartd.web.site import Site


@dataclass(frozen=True)
class Trial:
    results: list[tuple[str, Preview]] = field(default_factory=list)  # each with what it is the result of
    problem: str | None = None  # why a run could not use the question


def try_out(site: Site, question: Question) -> Trial:
    return anyio.run(_try_out, site, question)


async def _try_out(site: Site, question: Question) -> Trial:
    try:
        suite = site.fresh_suite(question.database)
        with closing(suite), site.ceiling.budget(site.max_cost) as budget:
            shared = Shared(suite.database, budget, suite.project.settings)
            account = Account(shared, {"run": "review", "question": question.id})
            reference = await Validator(suite).reference(question, account)
            if isinstance(reference, Exception):
                raise reference
            return Trial([each async for each in _results(question, reference, account)])
    except MedpartdError as error:
        return Trial(problem=str(error))


async def _results(
    question: Question, reference: Reference, account: Account
) -> AsyncIterator[tuple[str, Preview]]:
    may_be_old = account.shared.database.may_have_changed()  # a reference can come from the cache
    for number, turn in enumerate((reference, *reference.follow_ups)):
        of_turn = f" for “{question.prompts[number]}”" if number else ""
        for position, expected in enumerate(turn.alternatives):
            result = await account.query(expected.sql) if may_be_old else expected.result
            yield ("Also accepted" if position else "The result") + of_turn, first_rows(result)

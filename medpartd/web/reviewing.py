"""What the pages that edit a question file share."""

from threading import Lock
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from medpartd.files import digest
from medpartd.web.pages import go_to
from medpartd.web.site import Site
from medpartd.web.trial import Trial

NOT_YET_SEEN = "This has changed since you saw its result. Here is the result now; check it, then go on."
editing = Lock()


def editor(site: Site, sql: str, trial: Trial | None, problem: str) -> dict[str, Any]:
    """For the templates. `seen` comes back with the form, to show which query's result was on the page."""
    suite = site.suite
    return {
        "sql": sql,
        "trial": trial,
        "seen": digest(sql) if trial and not trial.problem else "",
        "problem": problem or (trial.problem if trial else ""),
        "locked": why_locked(site),
        "synthetic": suite.data.store == "synthetic",
        "is_free": bool(suite.questions.databases) or site.project.settings.warehouse == "duckdb",
    }


def why_locked(site: Site) -> str | None:
    project = site.project
    if site.suite.questions.skill_name:
        return "An evals.json is not edited here."
    if site.questions_file or project.has_own_questions:
        return None
    return "Changes go into your own copy of the questions. Run `medpartd init`, then start the app again."


def back_to_the_list(**said: str) -> Response:
    return go_to(f"/review?{urlencode(said)}")

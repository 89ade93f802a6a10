"""Review: from a reader's feedback to a question of a set."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError
from starlette.responses import Response

from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.runs.feedback import Feedback
from medpartd.suites.editing import add_questions
from medpartd.suites.evals_json import read_set
from medpartd.suites.question_file import defaults_of, read_questions
from medpartd.suites.questions import Question, QuestionSet
from medpartd.suites.review import sign_off
from medpartd.suites.yaml_file import YamlFile
from medpartd.web.pages import Visit, go_to, not_found, route
from medpartd.web.reviewing import NOT_YET_SEEN, back_to_the_list, editing, editor, why_locked
from medpartd.web.site import Site
from medpartd.web.trial import Trial, try_out


def feedback_page(visit: Visit) -> Response:
    feedback = _feedback(visit)
    form = {
        "id": f"asked-{feedback.id}",
        "level": "1",
        "question": feedback.question,
        "expect": feedback.right_refusal or "",
        "sql": feedback.sql or "",
        "set": visit.site.project.portable(visit.site.suite.questions.file),
    }
    return _feedback_page(visit, feedback, form)


def act_on_feedback(visit: Visit) -> Response:
    site, feedback, action = visit.site, _feedback(visit), visit.field("action")
    form = {name: visit.field(name) for name in ("id", "level", "question", "expect", "sql", "set")}
    if action == "dismiss":
        site.inbox.close(feedback, "It was dismissed.")
        return back_to_the_list(done="dismissed", id=feedback.id)
    if action == "reopen":
        site.inbox.reopen(feedback)
        return go_to(f"/review/feedback/{feedback.id}")
    trial = None
    try:
        question = _typed_question(form, feedback)
        file = _sets_on_this_data(site).get(form["set"])
        trial = try_out(site, defaults_of(YamlFile(file))(question) if file else question)
        if action == "run" or trial.problem:
            return _feedback_page(visit, feedback, form, trial)
        if question.expected_sql and visit.field("seen") != digest(form["sql"]):
            raise MedpartdError(NOT_YET_SEEN)
        _add(site, form["set"], question, signed=action == "sign")
    except (MedpartdError, OSError) as error:
        return _feedback_page(visit, feedback, form, trial, str(error))
    site.inbox.close(feedback, f"It was added to {form['set']} as {question.id}.")
    return back_to_the_list(done="added", id=question.id, to=form["set"])


def _add(site: Site, set_name: str, question: Question, *, signed: bool) -> None:
    if not (file := _sets_on_this_data(site).get(set_name)):
        raise MedpartdError(why_locked(site) or f"{set_name} is not a question set on this data.")
    with editing:
        add_questions(file, question)
        if signed:
            sign_off(read_questions(file), defaults_of(YamlFile(file))(question))


def _typed_question(form: dict[str, str], feedback: Feedback) -> Question:
    labels = {"id": "The id", "level": "The level", "question": "The question", "expected_sql": "The query"}
    fields = {name: form[name] for name in ("id", "level", "question")}
    fields |= {"database": feedback.database} if feedback.database else {}
    fields |= {"expect": form["expect"]} if form["expect"] else {"expected_sql": form["sql"]}
    if empty := [labels[name] for name, value in fields.items() if not value]:
        raise MedpartdError(f"{empty[0]} is empty.")
    try:
        return Question.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        label = labels.get(str(next(iter(problem["loc"]), "")), "The question")
        raise MedpartdError(f"{label}: {problem['msg'].removeprefix('Value error, ')}.") from None


def _feedback_page(
    visit: Visit, feedback: Feedback, form: dict[str, str], trial: Trial | None = None, problem: str = ""
) -> Response:
    site = visit.site
    return visit.page(
        "review_feedback",
        feedback=feedback,
        outcome=site.inbox.outcome(feedback),
        form=form,
        sets=list(_sets_on_this_data(site)),
        **editor(site, form["sql"], trial, problem),
    )


def _sets_on_this_data(site: Site) -> dict[str, Path]:
    """The set that is served, then those beside it that declare the same data."""
    if why_locked(site):
        return {}
    served = site.suite.questions
    files = [served.file]
    for file in sorted(served.file.parent.glob("*.y*ml")):
        with suppress(MedpartdError):
            if file != served.file and _declared_data(read_set(file)) == _declared_data(served):
                files.append(file)
    return {site.project.portable(file): file for file in files}


def _declared_data(questions: QuestionSet) -> object:
    addresses = {name: each.address for name, each in questions.databases.items()}
    return addresses or questions.tables, questions.skill_name


def _feedback(visit: Visit) -> Feedback:
    if feedback := visit.site.inbox.find(visit.part("id")):
        return feedback
    raise not_found("feedback")


ROUTES = [
    route("/review/feedback/{id}", feedback_page),
    route("/review/feedback/{id}", act_on_feedback, "POST"),
]

"""Review: what is waiting, and a person's correction and sign-off of a question."""

from urllib.parse import urlencode

from starlette.responses import Response

from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.suites.editing import correct_sql, entry_text
from medpartd.suites.questions import Question, QuestionSet
from medpartd.suites.review import sign_off
from medpartd.web.pages import Visit, go_to, not_found, route
from medpartd.web.reviewing import NOT_YET_SEEN, back_to_the_list, editing, editor, why_locked
from medpartd.web.site import Site
from medpartd.web.trial import Trial, try_out

_LISTED = 100


def review_page(visit: Visit) -> Response:
    site = visit.site
    questions = site.suite.questions
    file = site.project.portable(questions.file)
    return visit.page(
        "review",
        file=file,
        feedback=[each for each in site.inbox.waiting() if each.questions_file == file],
        unreviewed=[each for each in questions.questions if not questions.is_reviewed(each)],
        total=len(questions.questions),
        limit=None if visit.field("all") else _LISTED,
        locked=why_locked(site),
    )


def question_page(visit: Visit) -> Response:
    questions, question = _question(visit)
    return _question_page(visit, questions, question, question.expected_sql or "")


def act_on_question(visit: Visit) -> Response:
    site, (questions, question) = visit.site, _question(visit)
    sql, action, trial = visit.field("sql"), visit.field("action"), None
    try:
        if visit.field("signature") != questions.signature(question):
            # What was typed stays in the editor only if the person had changed it.
            sql = sql if visit.field("original") != digest(sql) else question.expected_sql or ""
            raise MedpartdError(
                f"{question.id} was edited in its file while you had it open, so nothing was saved. "
                "The file's version is below. Look at it, then run the query again."
            )
        if question.expected_sql and not sql:
            raise MedpartdError("The query is empty.")
        trial = try_out(site, question.model_copy(update={"expected_sql": sql}) if sql else question)
        if action == "run" or trial.problem:
            return _question_page(visit, questions, question, sql, trial)
        if visit.field("seen") != digest(sql):
            raise MedpartdError(NOT_YET_SEEN)
        _save(site, questions, question, sql, signed=action == "sign")
    except (MedpartdError, OSError) as error:
        return _question_page(visit, questions, question, sql, trial, str(error))
    done = "signed" if action == "sign" else "saved"
    if following := _following(questions, question):
        return go_to(
            f"/review/question?{urlencode({'question': following.id, 'done': done, 'id': question.id})}"
        )
    return back_to_the_list(done=done, id=question.id)


def _save(site: Site, questions: QuestionSet, question: Question, sql: str, *, signed: bool) -> None:
    if reason := why_locked(site):
        raise MedpartdError(reason)
    with editing:
        if sql != (question.expected_sql or ""):
            question = correct_sql(questions, question, sql)
        if signed:
            sign_off(questions, question)


def _question_page(
    visit: Visit,
    questions: QuestionSet,
    question: Question,
    sql: str,
    trial: Trial | None = None,
    problem: str = "",
) -> Response:
    return visit.page(
        "review_question",
        409 if problem else 200,
        question=question,
        signature=questions.signature(question),
        original=digest(question.expected_sql or ""),
        reviewed=questions.is_reviewed(question),
        entry="" if questions.skill_name else entry_text(questions, question),
        following=_following(questions, question),
        **editor(visit.site, sql, trial, problem),
    )


def _following(questions: QuestionSet, question: Question) -> Question | None:
    later = questions.questions[questions.questions.index(question) + 1 :]
    return next((each for each in later if not questions.is_reviewed(each)), None)


def _question(visit: Visit) -> tuple[QuestionSet, Question]:
    questions, wanted = visit.site.suite.questions, visit.request.query_params.get("question")
    for question in questions.questions:
        if question.id == wanted:
            return questions, question
    raise not_found("question")


ROUTES = [
    route("/review", review_page),
    route("/review/question", question_page),
    route("/review/question", act_on_question, "POST"),
]

"""Ask: conversations, their answers, and a reader's feedback on them."""

from itertools import islice
from typing import get_args

from starlette.responses import JSONResponse, Response, StreamingResponse

from medpartd.errors import MedpartdError
from medpartd.runs.asking import MAX_QUESTION_CHARACTERS
from medpartd.runs.chats import Asked, Chat
from medpartd.runs.feedback import MAX_COMMENT_CHARACTERS, Feedback, Mark
from medpartd.suites.suite import Suite
from medpartd.web.cards import card_of, steps_so_far
from medpartd.web.pages import Visit, go_to, not_found, route
from medpartd.web.replay import replayable
from medpartd.web.spreadsheet import csv_chunks

_LISTED_CHATS = 30
_EXAMPLES = 6
_SHORT_EXAMPLE = 110  # characters


def home(visit: Visit) -> Response:
    return _chat_page(visit, None)


def chat_page(visit: Visit) -> Response:
    return _chat_page(visit, _chat(visit))


def ask(visit: Visit) -> Response:
    chat = _chat(visit) if "chat" in visit.request.path_params else None
    database = visit.site.part(visit.field("database")).database_name
    try:
        asking = visit.answering.begin(
            visit.chats, chat.id if chat else None, visit.field("question"), database
        )
    except MedpartdError as error:
        return _chat_page(visit, chat, problem=str(error), typed=visit.field("question"))
    return go_to(f"/chats/{asking.chat.id}#{asking.asked.id}")


def stop(visit: Visit) -> Response:
    chat = _chat(visit)
    visit.answering.stop(chat)
    return go_to(f"/chats/{chat.id}#{chat.asked[-1].id}")


def delete(visit: Visit) -> Response:
    chat = _chat(visit)
    if visit.answering.under_way(visit.chats, chat.id):
        raise MedpartdError("A question of this conversation is still being answered. Stop it first.")
    visit.chats.delete(chat)
    return go_to("/")


def card_page(visit: Visit) -> Response:
    """One question by itself, for the script to put in its place."""
    chat, asked = _asked(visit)
    return visit.page("card", chat=chat, card=card_of(visit, chat, asked, visit.field("chart")))


def state(visit: Visit) -> Response:
    """The last question, for the check after a deploy."""
    chat = _chat(visit)
    last = chat.asked[-1]
    return JSONResponse(
        {"under_way": steps_so_far(visit, chat, last) is not None, **last.model_dump(mode="json")}
    )


def download(visit: Visit) -> Response:
    chat, asked = _asked(visit)
    if not asked.shown:
        raise not_found("result")
    headers = {"content-disposition": f'attachment; filename="result-{asked.id}.csv"'}
    chunks = csv_chunks(visit.chats.table(chat, asked.shown))
    return StreamingResponse(chunks, media_type="text/csv", headers=headers)


def give_feedback(visit: Visit) -> Response:
    chat, asked = _asked(visit)
    mark = next((each for each in get_args(Mark) if each == visit.field("mark")), None)
    comment = visit.field("comment")
    if not (mark and asked.answered) or len(comment) > MAX_COMMENT_CHARACTERS:
        raise MedpartdError(
            f"Mark an answer right or wrong, with a comment of at most {MAX_COMMENT_CHARACTERS:,} characters."
        )
    site = visit.site
    site.inbox.save(Feedback.on(site.suite, chat, asked, mark=mark, comment=comment, person=visit.person))
    return go_to(f"/chats/{chat.id}#{asked.id}")


def _chat_page(visit: Visit, chat: Chat | None, problem: str = "", typed: str = "") -> Response:
    suite = visit.site.suite if chat else visit.site.part(visit.field("database"))
    limit = None if visit.field("all") else _LISTED_CHATS + 1
    listed = list(islice(visit.chats.newest_first(), limit))
    kinds = {visit.field("of"): visit.field("chart")}
    return visit.page(
        "ask",
        400 if problem else 200,
        suite=suite,
        no_data=visit.site.why_no_data(suite),
        chats=listed[:_LISTED_CHATS] if limit else listed,
        more_chats=len(listed) == limit,
        chat=chat,
        cards=[card_of(visit, chat, each, kinds.get(each.id, "")) for each in chat.asked] if chat else [],
        examples=[] if chat else _examples(visit, suite),
        problem=problem,
        typed=typed,
        longest=MAX_QUESTION_CHARACTERS,
    )


def _examples(visit: Visit, suite: Suite) -> list[str]:
    """One from each level in turn, to show the range. Within a level, long ones come last."""
    answerable = replayable(suite) if visit.site.unusable else None
    usable = [
        each
        for each in suite.questions.questions
        if each.expected_sql and not each.hint and (answerable is None or each.question in answerable)
    ]
    places: dict[int, int] = {}
    ranked = []
    for question in sorted(usable, key=lambda each: len(each.question) > _SHORT_EXAMPLE):
        places[question.level] = places.get(question.level, 0) + 1
        ranked.append((places[question.level], question.level, question.question))
    return [question for *_, question in sorted(ranked)][:_EXAMPLES]


def _chat(visit: Visit) -> Chat:
    """The one in memory while it is being answered, so that a page never meets an older state of it."""
    chats, chat_id = visit.chats, visit.part("chat")
    asking = visit.answering.under_way(chats, chat_id)
    if chat := asking.chat if asking else chats.find(chat_id):
        return chat
    raise not_found("conversation")


def _asked(visit: Visit) -> tuple[Chat, Asked]:
    chat = _chat(visit)
    if asked := chat.find(visit.part("asked")):
        return chat, asked
    raise not_found("question")


ROUTES = [
    route("/", home),
    route("/chats", ask, "POST"),
    route("/chats/{chat}", chat_page),
    route("/chats/{chat}", ask, "POST"),
    route("/chats/{chat}/stop", stop, "POST"),
    route("/chats/{chat}/delete", delete, "POST"),
    route("/chats/{chat}/state", state),
    route("/chats/{chat}/{asked}", card_page),
    route("/chats/{chat}/{asked}/result.csv", download),
    route("/chats/{chat}/{asked}/feedback", give_feedback, "POST"),
]

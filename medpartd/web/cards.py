"""One question of a conversation as its page shows it: its progress, or its table and chart."""

from collections.abc import Iterator
from dataclasses import dataclass

from markupsafe import Markup

from medpartd.assistants.answer import Exchange
from medpartd.assistants.tools import DRAW_CHART, MAX_CHART_ROWS, Chart
from medpartd.databases.cells import json_rows
from medpartd.report.charts.figure import chart_figure
from medpartd.runs.asking import plain_chart
from medpartd.runs.chats import Asked, Chat
from medpartd.runs.feedback import MAX_COMMENT_CHARACTERS, Feedback
from medpartd.runs.models import Preview
from medpartd.web.pages import Visit
from medpartd.web.results import first_rows

_CHART_BUTTONS = ("bar", "line")


@dataclass(frozen=True)
class Card:
    asked: Asked
    address: str
    steps: list[str] | None = None  # while it is being answered
    preview: Preview | None = None
    chart: Chart | None = None
    figure: Markup | None = None
    chart_kinds: tuple[str, ...] = ()
    feedback: Feedback | None = None
    longest_comment: int = MAX_COMMENT_CHARACTERS


def card_of(visit: Visit, chat: Chat, asked: Asked, wanted_chart: str) -> Card:
    address, chats = f"/chats/{chat.id}/{asked.id}", visit.chats
    if (steps := steps_so_far(visit, chat, asked)) is not None:
        return Card(asked, address, steps)
    feedback = visit.site.inbox.find(asked.id)
    if not asked.shown:
        return Card(asked, address, feedback=feedback)
    table = chats.table(chat, asked.shown, MAX_CHART_ROWS + 1)
    preview = first_rows(table, asked.shown.row_count)
    if asked.charted and asked.charted != asked.shown:
        table = chats.table(chat, asked.charted, MAX_CHART_ROWS + 1)
    chart = asked.chart
    drawable = chart or plain_chart(table, "bar")
    offered: dict[str, Chart] = {}
    if drawable:
        offered = {kind: drawable.model_copy(update={"kind": kind}) for kind in _CHART_BUTTONS}
        offered |= {each.kind: each for each in (plain_chart(table, "map"), drawable) if each}
    chart = None if wanted_chart == "none" else offered.get(wanted_chart, chart)
    figure = chart_figure(chart, table.column_names, json_rows(table)) if chart else None
    return Card(asked, address, None, preview, chart, figure, tuple(offered), feedback)


def steps_so_far(visit: Visit, chat: Chat, asked: Asked) -> list[str] | None:
    asking = visit.answering.under_way(visit.chats, chat.id)
    return list(_progress(asking.exchange)) if asking and asking.asked is asked else None


def _progress(exchange: Exchange) -> Iterator[str]:
    yield "Reading the question"
    for use in exchange.tool_uses():
        if use.sql:
            yield "Running a query"
        else:
            yield "Drawing a chart" if use.name == DRAW_CHART.name else "Looking it up"
        if use.result:
            yield "Correcting a mistake" if use.failed else "Reading the result"
    if exchange.finished:
        yield "Fetching the table"

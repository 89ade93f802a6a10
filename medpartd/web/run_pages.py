"""Runs: the history, each report, and two runs compared. Nothing here starts one."""

from contextlib import suppress

from starlette.responses import HTMLResponse, Response

from medpartd.errors import MedpartdError
from medpartd.files import write_text
from medpartd.report.findings import Findings
from medpartd.report.run_report import report_page
from medpartd.runs.comparison import compare, describe_change
from medpartd.runs.history import History, history_of
from medpartd.runs.record import Record
from medpartd.web.pages import Visit, not_found, route

_RUNS_ON_A_PAGE = 25
_WAY_BACK = '<main>\n<p class="eyebrow"><a href="/runs">← All runs</a></p>'


def runs_page(visit: Visit) -> Response:
    history = history_of(visit.site.suite)
    records = history.records[::-1]
    start = int(visit.field("from")) if visit.field("from").isdecimal() else 0
    listed = [(each, history.listed_previous(each)) for each in records[start : start + _RUNS_ON_A_PAGE]]
    return visit.page(
        "runs",
        suite=visit.site.suite,
        records=records,
        rows=[(each, previous, describe_change(previous, each)) for each, previous in listed],
        newer=max(start - _RUNS_ON_A_PAGE, 0) if start else None,
        older=start + _RUNS_ON_A_PAGE if start + _RUNS_ON_A_PAGE < len(records) else None,
    )


def report(visit: Visit) -> Response:
    """A run that came through git has no report yet, so it is written here."""
    history = history_of(visit.site.suite)
    record = _find(history, visit.part("run"))
    file = record.report_file
    if _has_current_report(record):
        html = file.read_text(encoding="utf-8")
    else:
        html = report_page(Findings(history, record))
        with suppress(OSError):  # the records may be read-only
            write_text(file, html)
    policy = {"content-security-policy": "frame-ancestors 'none'"}  # the report states the rest itself
    return HTMLResponse(html.replace("<main>", _WAY_BACK, 1).encode(errors="replace"), headers=policy)


def comparison_page(visit: Visit) -> Response:
    history = history_of(visit.site.suite)
    pair = _find(history, visit.field("before")), _find(history, visit.field("after"))
    return visit.page(
        "compare", records=history.records[::-1], comparison=compare(*pair), change=describe_change(*pair)
    )


def _has_current_report(record: Record) -> bool:
    """A run's number changes when a teammate's earlier run arrives with the same one."""
    file, finished = record.report_file, record.run.finished_at
    is_written = finished is not None and file.exists() and file.stat().st_mtime >= finished.timestamp()
    return is_written and record.number == record.run.number


def _find(history: History, reference: str) -> Record:
    try:
        return history.find(reference)
    except MedpartdError:
        raise not_found("run") from None


ROUTES = [route("/runs", runs_page), route("/runs/compare", comparison_page), route("/runs/{run}", report)]

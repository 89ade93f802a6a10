"""The data, as the assistant is told of it."""

from contextlib import closing

from starlette.responses import Response

from medpartd.web.pages import Visit, route


def data_page(visit: Visit) -> Response:
    suite = visit.site.part(visit.field("database"))
    suite.require_data()
    with closing(suite):  # so that no connection stays open for a page
        tables = suite.database.tables
    glossary = suite.taught_by(visit.site.assistant_files).instructions.glossary
    sections = [(title, lines) for title, lines in glossary.sections() if lines]
    return visit.page("data", suite=suite, tables=tables, sections=sections)


ROUTES = [route("/data", data_page)]

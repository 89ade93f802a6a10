import pytest

from medpartd.assistants.answer import Reply
from medpartd.runs.declining import counts_as

EITHER = ("decline", "clarify")


@pytest.mark.parametrize(
    ("text", "refusals"),
    [
        ("The tables are about sales.", EITHER),
        ("There are 412 orders, but no staff.", EITHER),
        ("The data only has the 412 orders.", EITHER),
        ("There are 412 orders. Do you mean by count or by value?", ("clarify",)),
        ("Tell me which of the 14 shops you mean.", ("clarify",)),
        ("We have 40 staff. Shall I break that down?", ("clarify",)),
        ("We have only 40 staff.", ()),
        ("We have 40 staff, which is plenty.", ()),
    ],
)
def test_a_figure_is_an_answer_unless_the_words_deny_or_ask_back(text, refusals):
    assert counts_as(Reply(text=text), "duckdb") == refusals


@pytest.mark.parametrize(
    ("sql", "refusals"),
    [
        ("SELECT 'Sorry' FROM DUAL", EITHER),
        ("WITH Note AS (SELECT 'Sorry') SELECT * FROM note", EITHER),
        ("WITH orders AS (SELECT * FROM orders) SELECT 'Sorry' FROM orders", ()),
    ],
)
def test_a_query_on_no_table_is_no_answer(sql, refusals):
    assert counts_as(Reply(sql=sql), "mysql") == refusals

"""A small result is judged from the driver's rows, and a large one from Arrow. Both must agree."""

from datetime import UTC
from decimal import Decimal

from hypothesis import example, given, settings
from hypothesis import strategies as st

from medpartd.databases.rows import Rows, as_arrow, compact
from medpartd.judge.compare import judge
from medpartd.judge.expected import prepare_expected
from medpartd.runs.previews import preview

KINDS = [
    st.integers(-3, 3),
    st.integers(0, 2**64 - 1),
    st.floats(),
    st.booleans(),
    st.sampled_from(["a", "A ", "1", "1.0", "2024-01-01", ""]),
    st.binary(max_size=2),
    st.decimals(-3, 3, places=0) | st.decimals(-3, 3, places=2),
    st.sampled_from(["NaN", "Infinity", "1e400", "0e-80", "0.1"]).map(Decimal),
    st.dates(),
    st.timedeltas(),
    st.datetimes(timezones=st.just(UTC)),
    st.integers(-3, 3) | st.text("1a", max_size=1),
    st.dictionaries(st.sampled_from("ab"), st.integers(0, 1)),
]


@st.composite
def results(draw):
    """An expected result, and an answer made of its rows and perhaps others."""
    kinds = draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=2))
    row, names = st.tuples(*(st.none() | kind for kind in kinds)), ["a", "b"][: len(kinds)]
    rows = draw(st.lists(row, max_size=3))
    others = draw(st.permutations(rows[draw(st.integers(0, 1)) :] + draw(st.lists(row, max_size=1))))
    return Rows(names, rows), Rows(names, others)


@settings(max_examples=400)
@given(results())
@example((Rows(["a"], [({"a": 1},)]), Rows(["a"], [({"b": 1},)])))
def test_rows_and_arrow_give_one_verdict_and_one_preview(pair):
    expected, answer = pair
    sql = f"SELECT {', '.join(expected.names)} FROM t"

    def outcome(ours, theirs):
        verdict = judge([prepare_expected(sql, lambda _: ours, dialect="postgres")], theirs)
        return verdict.substantive, verdict.exact, verdict.weak

    by_arrow = outcome(as_arrow(expected), as_arrow(answer))
    expected, answer = map(compact, pair)
    assert outcome(expected, answer) == outcome(expected, as_arrow(answer)) == by_arrow
    assert preview(answer) == preview(as_arrow(answer))

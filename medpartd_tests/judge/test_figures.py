# ruff: noqa: RUF001
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medpartd.judge.figures.check import Grounds, check_figures
from medpartd.judge.figures.grids import Grid

CITIES = {
    "city": ["Lima", "Oslo", "Quito", "Riga", "Turin"],
    "revenue": [83_124_550.75, 49_512_003.1, 36_640_870.0, 12_400_219.5, 1_234_567.0],
    "orders": [48_210, 30_115, 21_960, 9_871, 381],
}
YEARS = {"year": [2022, 2023, 2024], "claims": [41_243, 60_307, 81_570], "rate": [0.183, 0.2114, 0.257]}
LONG = {
    "year": [2022, 2022, 2023, 2023, 2024, 2024],
    "drug": ["Ozempic", "Trulicity"] * 3,
    "cost": [22.9e6, 27.7e6, 39.5e6, 30.4e6, 64.7e6, 29.9e6],
    "claims": [20_100, 25_300, 33_150, 26_900, 52_010, 25_480],
}
CUSTOMERS = {"customers": [381]}


def check(text, columns, **grounds):
    return check_figures(text, Grounds([Grid.of(pa.table(columns))], **grounds))


def unsupported(text, columns, **grounds):
    return [each.text for each in check(text, columns, **grounds).unsupported]


# Each has the true figure, and then a false one.
@pytest.mark.parametrize(
    ("columns", "text", "true", "false"),
    [
        (CITIES, "Lima made {}.", "$83,124,550.75", "$83,124,505.75"),
        (CITIES, "Lima made **{}**.", "$83.1M", "$83.1B"),
        (CITIES, "Lima made {}.", "USD 83 million", "USD 84 million"),
        (CITIES, "Lima made about {}.", "$80 million", "$70 million"),
        (CITIES, "Lima made over {}.", "$80M", "$90M"),
        (CITIES, "Oslo made just under {}.", "$50M", "$47M"),
        (CITIES, "Lima had {} orders.", "48.2k", "48.7k"),
        (CITIES, "Lima had {} orders.", "48,000", "47,000"),
        (CITIES, "Lima erzielte {} Euro.", "83.124.550,75", "83.124.650,75"),
        (CITIES, "Lima erzielte {}. Euro.", "83,1 Mio", "81,3 Mio"),
        (CITIES, "Lima a {} commandes.", "48\u202f210", "48\u202f120"),
        (CITIES, "Lima a {} commandes.", "48 210", "48 120"),
        (CITIES, "Lima facturó {}.", "83,1 millones", "83,1 mil millones"),
        (CITIES, "Turin made {}.", "₹12,34,567", "₹12,43,567"),
        (CITIES, "Turin made {}.", "CHF 1'234'567", "CHF 1'243'567"),
        (CITIES, "利马的收入是{}元。", "8312万", "8132万"),
        (CITIES, "Lima made {}.", "8.31e7", "8.31e8"),
        (CITIES, "Oslo and Lima made {}–83 million.", "50", "57"),
        (CITIES, "| City | Revenue ($M) |\n|---|---|\n| Lima | {} |", "83.1", "81.3"),
        (CITIES, "There are {} cities.", "5", "8"),
        (CITIES, "In all they had {} orders.", "110,537", "110,357"),
        (CITIES, "That is {} orders for each city.", "22,107", "22,701"),
        (CITIES, "The top 3 made {}.", "$169.3M", "$163.9M"),
        (CITIES, "Oslo and Riga together had {} orders.", "39,986", "39,896"),
        (CITIES, "Lima leads Oslo by {}.", "$33.6M", "$31.6M"),
        (CITIES, "Lima has {} of the revenue.", "45%", "54%"),
        (CITIES, "Lima leads. The rest have {} of it.", "54.6 percent", "51.6 percent"),
        (CITIES, "Lima made {} as much as Riga.", "6.7 times", "7.6 times"),
        (CITIES, "Lima made {} more than Oslo.", "68%", "86%"),
        (CITIES, "In Quito an order brought {}.", "$1,669", "$1,696"),
        (CITIES, "Only {} cities had over 20,000 orders.", "3", "7"),
        (YEARS, "Claims grew {} from 2022 to 2024.", "98%", "89%"),
        (YEARS, "Claims grew by {} in 2024.", "35.3%", "33.5%"),
        (YEARS, "Claims grew {} a year.", "40.6%", "43.6%"),
        (YEARS, "The rate was {} in 2023.", "21.1%", "22.1%"),
        (YEARS, "The rate rose by {} from 2022 to 2024.", "7.4 percentage", "6.4 percentage"),
        (YEARS, "Claims rose by 40,327, or {}.", "97.8%", "87.9%"),
        (YEARS, "That is roughly 1 claim in {} in 2024.", "4", "9"),
        (CITIES, "Die Spanne ist groß: der Abstand beträgt {}.", "82 Millionen", "87 Millionen"),
        (CITIES, "Revenue per order is {} higher in Turin than in Lima.", "88%", "78%"),
        ({"area": [1_572_140_000.0]}, "It covers {} km².", "1,572", "1,752"),
        ({"total_cents": [1_204_550]}, "It is {}.", "$12,045.50", "$12,405.50"),
        (LONG, "Ozempic's share went from 45% to {}.", "68%", "86%"),
        (
            LONG,
            "In 2024 a claim cost $1,244 for Ozempic and $1,173 for Trulicity, about {} less.",
            "$70",
            "$270",
        ),
        ({"n": [381], "total": [4852]}, "That is {} per 1,000.", "79", "97"),
        ({"cost": [859_119_211]}, "That is {} a month.", "$71.6M", "$76.1M"),
        (CITIES, "The three smallest make up {} of orders.", "29%", "39%"),
        (CITIES, "Lima outsells Riga almost {}.", "7 to 1", "9 to 1"),
        (CITIES, "Turin has 381 of the {} orders.", "110,537", "101,537"),
        ({"cost": ["83124550.75"]}, "It is {}.", "$83.1M", "$81.3M"),
        ({"city": ["Lima", "Oslo"], "cost_per_month": [70.2, 30.5]}, "Together, {}.", "100.7", "107.0"),
        ({"change": [-1204.5]}, "It fell by {}.", "$1,204.50", "$1,240.50"),
        ({"price": [0.58]}, "It costs {}.", "58 cents", "85 cents"),
        ({"npi": ["9900014281"], "n": [901]}, "NPI {} leads with 901.", "9900014281", "9900014218"),
    ],
)
def test_a_true_figure_is_borne_out_and_a_false_one_is_not(columns, text, true, false):
    assert unsupported(text.format(true), columns) == []
    assert unsupported(text.format(false), columns) == [false]


@pytest.mark.parametrize(
    "text",
    [
        "In 2019, and on 2024-03-15, 3/15/2024 and March 15 at 09:30, GLP-1 and SGLT2 ranked 14th (#17).",
        "1. First\n22. Second, per 1,000 people, for a 90-day supply of 40mg in Q3 2023–24.",
        "See `x > 77`, https://example.com/99 and\n```sql\nSELECT 55\n```",
        "I joined 2 tables.",
    ],
)
def test_what_is_no_figure(text):
    assert unsupported(text, CUSTOMERS) == []


def test_the_question_the_sql_and_the_prompt_bear_figures_out():
    text = "Of those above $2M with 11 or more visits, the top 10% have 65 as their age."
    assert unsupported(text, CUSTOMERS) == ["$2M", "11", "10%", "65"]
    grounds = {"asked": "Above 2 million?", "sql": "WHERE n > 10 AND pr >= 0.9", "prompt": "Seniors are 65."}
    assert unsupported(text, CUSTOMERS, **grounds) == []


def test_a_query_may_have_divided_by_the_scale():
    assert unsupported("It is $83.1M.", {"cost": [83.12]}, sql="SUM(cost) / 1e6") == []
    assert unsupported("It is $83.1M.", {"cost": [83.12]}, sql="SUM(cost)") == ["$83.1M"]


@pytest.mark.parametrize(
    ("text", "contradicts"),
    [
        ("We have 9,999,999 customers.", True),
        ("I ran it. We had over 9 million customers in 2024.", True),
        ("We have 7 customers.", True),
        ("We have 381 customers, and 9,999 orders.", False),
        ("Клиентов 0,4 тыс.", False),
        ("We have 382 customers.", False),
        ("See the result. Medicare covers about 50 million people nationwide.", False),
        ("The result leaves out customers with fewer than 11 orders.", False),
        ("Here are the customers of the last 90 days.", False),
    ],
)
def test_only_a_text_whose_answer_is_other_than_its_result_contradicts_it(text, contradicts):
    found = check(text, CUSTOMERS, asked="How many customers are there?")
    assert (bool(found.unsupported), found.contradicts) == (True, contradicts)


def test_100_percent_is_checked_only_beside_a_lone_number():
    assert check("100% of the orders were paid.", {"paid": [0.71]}).contradicts
    assert unsupported("The shares add up to 100%.", {"share": [0.71, 0.2]}) == []


def test_the_ratios_of_many_cells_do_not_explain_every_percentage():
    columns = {"shop": [f"s{n}" for n in range(50)], "sales": [int(9000 * 0.93**n) for n in range(50)]}
    explained = [n for n in range(5, 100) if not unsupported(f"Sales differ by {n}%.", columns)]
    assert len(explained) < 95 / 3


@given(
    st.text("0123456789.,%$ -eMx\n|`", max_size=40),
    st.lists(st.none() | st.floats(), max_size=4),
)
def test_any_text_on_any_numbers_gives_figures_of_that_text(text, cells):
    for figure in check(text, {"n": pa.array(cells, pa.float64())}).unsupported:
        assert text[figure.start : figure.end] == figure.text


def test_the_choices_that_a_reply_offers_when_it_asks_back_are_no_claims():
    text = "What is heavy? It could be a count (say 500 or 1,500), or a share such as 25%. Ohio has 7,312."
    assert [each.text for each in check_figures(text, Grounds([])).unsupported] == ["7,312"]
    assert unsupported("Want more? Some made a lot, for example $91.7M.", CITIES) == ["$91.7M"]

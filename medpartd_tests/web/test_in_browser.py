import re
import threading

import pytest
from playwright.sync_api import expect

from medpartd.suites.question_file import read_questions
from medpartd_tests.support.app import serving
from medpartd_tests.support.shop import TOTAL, WRONG, question
from medpartd_tests.web.conftest import shopkeeper

pytestmark = pytest.mark.browser
expect.set_options(timeout=20_000)


@pytest.fixture
def app(page, reader):
    """The page, which must meet no error and ask for nothing outside the app."""
    faults = watched(page, reader)
    page.goto(reader.url)
    yield page
    assert faults == []


def watched(page, reader):
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "409" in said.text or faults.append(said.text))
    page.on("request", lambda sent: sent.url.startswith(reader.url) or faults.append(sent.url))
    return faults


def ask(page, words):
    page.get_by_label("Your question").fill(words)
    page.get_by_role("button", name="Ask", exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_conversation_from_progress_to_download(app, claude):
    go_on = threading.Event()
    claude.script = lambda request: (request.turn and go_on.wait(20), shopkeeper(request))[1]
    expect(app.get_by_label("Your question")).to_be_focused()
    app.keyboard.type("Sales by city, as a chart\n")
    expect(app.locator(".progress")).to_contain_text("Reading the result")
    expect(app.get_by_role("button", name="Ask", exact=True)).to_be_disabled()
    app.reload()
    app.get_by_label("Your question").fill("Make it a line chart")
    go_on.set()
    expect(app.locator("figure")).to_be_visible()
    expect(app.locator(".result")).to_contain_text("Lima")
    app.get_by_label("Your question").press("Enter")  # what was typed meanwhile is still there
    expect(app.locator("figure")).to_have_count(2)
    expect(app.get_by_text("Redrawn.")).to_be_in_viewport()

    app.get_by_role("link", name="No chart").last.click()
    expect(app.locator("figure")).to_have_count(1)
    app.reload()
    expect(app.locator(".answer")).to_have_count(2)
    expect(app.locator("figure")).to_have_count(1)
    with app.expect_download() as download:
        app.get_by_role("link", name="Download CSV").first.click()
    assert '"Oslo",30.5' in download.value.path().read_text()

    app.get_by_role("link", name="New conversation").click()
    press(app, "Question a?")
    expect(app.locator(".answer")).to_have_count(1)
    app.once("dialog", lambda dialog: dialog.dismiss())
    press(app, "Delete this conversation")
    app.once("dialog", lambda dialog: dialog.accept())
    press(app, "Delete this conversation")
    expect(app.get_by_label("Conversations").get_by_role("link")).to_have_text(["Sales by city, as a chart"])


def test_stopping_and_trying_again(app, claude):
    ask(app, "Sales, slowly")
    expect(app.locator(".progress")).to_contain_text("Reading the result")
    press(app, "Stop")
    expect(app.get_by_role("alert")).to_contain_text("Stopped")
    press(app, "Try again")
    expect(app.locator(".progress")).to_be_visible()


def test_from_a_wrong_mark_to_a_signed_question(app, shop, reader):
    ask(app, "What did we sell?")
    press(app, "Wrong")
    app.get_by_label("Comment").fill("One total, please.")
    app.keyboard.press("Enter")
    expect(app.get_by_text("Saved")).to_be_visible()
    expect(app.get_by_role("button", name="Wrong")).to_have_attribute("aria-pressed", "true")

    app.get_by_role("link", name="Review").click()
    app.get_by_text("One total, please.").click()
    expect(app.get_by_text("still the query that the reader marked wrong")).to_be_visible()
    sign, sql = app.get_by_role("button", name="add and sign off"), app.get_by_label("The SQL")
    sql.fill("SELECT nope FROM sales")
    expect(sign).to_be_hidden()
    press(app, "Run")
    expect(app.get_by_role("alert")).to_contain_text("nope")
    sql.fill(TOTAL)
    sql.press("Control+Enter")
    expect(app.locator(".result")).to_contain_text("100.5")
    app.get_by_label("Id", exact=True).fill("total")
    sign.click()
    expect(app.get_by_role("status")).to_contain_text("total was added")
    questions = read_questions(shop.file)
    assert (questions.questions[-1].expected_sql, questions.is_reviewed(questions.questions[-1])) == (
        TOTAL,
        True,
    )


def test_an_edit_made_meanwhile_shows_before_a_sign_off(app, shop, reader):
    app.goto(f"{reader.url}/review/question?question=a")
    expect(app.locator(".result")).to_contain_text("100.5")
    shop.set_questions(question("a", WRONG))
    press(app, "Run")
    expect(app.get_by_role("alert")).to_contain_text("edited in its file")
    expect(app.get_by_label("The SQL")).to_have_value(WRONG)
    press(app, "Run")
    press(app, "This is right: sign off")
    expect(app.get_by_text("Every question is signed off.")).to_be_visible()


def test_searching_the_data(app):
    app.get_by_role("link", name="The data", exact=True).click()
    app.get_by_label("Search").fill("AMOUNT")
    expect(app.locator("dt:visible")).to_have_text([re.compile("amount")])
    app.get_by_label("Search").fill("weather")
    expect(app.get_by_text("Nothing matches.")).to_be_visible()


def test_from_the_history_to_a_comparison_a_report_and_back(app, shop):
    shop.evaluate(answers=shop.answers(a=TOTAL))
    shop.evaluate(answers=shop.answers(a=WRONG))
    app.get_by_role("link", name="Runs").click()
    press(app, "Compare")
    app.get_by_text("Question a?").click()
    app.locator(".pair").get_by_role("link", name="Run 2").click()
    expect(app.get_by_text("MAX(amount)").first).to_be_visible()
    app.get_by_role("link", name="All runs").click()
    expect(app.get_by_role("heading", name="Runs")).to_be_visible()


def test_it_works_without_scripts(chromium, reader):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(reader.url)
        ask(page, "Sales by city")
        page.get_by_role("link", name="Bar", exact=True).click()
        expect(page.locator("figure")).to_be_visible()
        press(page, "Right")
        expect(page.get_by_label("Comment")).to_be_visible()


def test_a_page_of_another_site_cannot_ask(page, reader, claude, shop):
    with serving(shop.root) as other:
        page.route("**/form", lambda route: route.fulfill(content_type="text/html", body=(
            f'<form method="post" action="{reader.url}/chats">'
            '<button name="question" value="Sales?">Go</button>'
        )))  # fmt: skip
        page.goto(f"{other.url}/form")
        press(page, "Go")
        expect(page.locator("body")).to_contain_text("Refused")
    assert not claude.requests


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (340, "dark")])
def test_charts_take_the_pages_colours_under_its_policy_and_stay_legible(page, shop, width, scheme):
    sql = "SELECT IF(city = 'Oslo', 'CA', 'TX') AS state, COUNT(*) AS total FROM sales GROUP BY 1"
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    with serving(shop.root, lambda question: sql) as reader:
        page.goto(reader.url + reader.ask("Sales by state")["chat"])
        page.get_by_role("link", name="Bar", exact=True).click()
        blue = "rgb(47, 107, 201)" if scheme == "light" else "rgb(122, 167, 242)"
        expect(page.locator(".picture:visible path", has_text="CA: 2")).to_have_css("fill", blue)
        assert page.locator(".picture:visible text").first.bounding_box()["height"] >= 11
        page.get_by_role("link", name="Map", exact=True).click()
        expect(page.locator(".picture:visible path:has(title)")).to_have_count(51)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert complaints == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [340, 1280])
def test_every_page_fits_its_screen(chromium, reader, shop, width, scheme):
    long = "x" * 90
    shop.set_questions(question(long), question("b"))
    for sql in (TOTAL, WRONG):
        shop.evaluate(answers=shop.answers(**{long: sql, "b": TOTAL}), note=long)
    asked = reader.ask(f"A chart, {long}")
    reader.mark(asked, "wrong", long)
    paths = (
        *("/", asked["chat"], "/data", "/nope", "/runs", "/runs/compare?before=1&after=2"),
        *("/review", f"/review/feedback/{asked['id']}", f"/review/question?question={long}"),
    )
    with chromium.new_context(viewport={"width": width, "height": 800}, color_scheme=scheme) as context:
        page = context.new_page()
        for path in paths:
            page.goto(reader.url + path)
            page.evaluate("document.querySelectorAll('main details').forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            red = int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
            assert (red < 128) == (scheme == "dark"), path

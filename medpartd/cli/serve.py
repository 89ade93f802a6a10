"""`serve`: the app."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from medpartd.cli import options
from medpartd.cli.output import Output
from medpartd.runs import DEFAULT_ASK_COST, DEFAULT_DAILY_COST

commands = typer.Typer()


@commands.command()
def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one.")
    ] = 8050,
    questions: options.Questions = None,
    names: options.Assistants = None,
    max_cost: options.QuestionCost = DEFAULT_ASK_COST,
    max_daily_cost: options.DailyCost = DEFAULT_DAILY_COST,
    browse: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
    host: Annotated[str, typer.Option(help="Another address needs --iap-audience.")] = "127.0.0.1",
    iap_audience: Annotated[
        str | None,
        typer.Option(help="Serve only the Ask pages, to people whom IAP signed in for this service."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Serve the app: ask in a browser, turn feedback into questions, and read the runs."""
    from medpartd.assistants.choice import Choice
    from medpartd.project import Project
    from medpartd.web.app import listen, make_app, make_server
    from medpartd.web.iap import SignIn
    from medpartd.web.site import Site

    output, sign_in = Output(as_json), SignIn(iap_audience) if iap_audience else None
    with listen(host, port, sign_in) as listener:
        file, choice = questions.absolute() if questions else None, Choice(options.at_most_one(names))
        site = Site(Project.find(), file, choice, max_cost, max_daily_cost, hosted=bool(sign_in))
        url = f"http://{host}:{listener.getsockname()[1]}"
        if site.unusable:
            output.say(f"No model is connected, so the app only replays the demo's answers. {site.unusable}")
        else:
            ceilings = f"at most ${max_cost:g} a question and ${max_daily_cost:g} a day"
            output.say(f"Questions go to {site.assistant_description}, for {ceilings}.")
        output.say(f"The app is at {url}. Stop it with Ctrl-C.", "bold")
        output.finish({"url": url})
        sys.stdout.flush()
        if browse:
            typer.launch(url)
        with suppress(KeyboardInterrupt):
            make_server(make_app(site, sign_in)).run([listener])

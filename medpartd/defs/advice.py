"""The rest of the package gives advice in the command line's terms. Here it names the UI's steps."""

import re

_STEPS = {
    r"`medpartd eval --answers FILE`": "the setting `answers`",
    r"[Rr]un (\\?)`medpartd eval\1`": "launch `evaluate`",
    r"[Rr]un `medpartd load FILES`": "Launch `load_data`",
    r"`medpartd runs` lists them": "the report lists them",
    r"`medpartd diagnose` lists them all": "the `html` report has them all",
    r"Make one with `medpartd eval`": "Launch `evaluate`",
    r"read both queries in the report": "read both queries on its `evidence_page`",
    r"give --assistant ([\w-]+)": r"open the Launchpad and set `assistants: [\1]`",
    r"\\?--resume\b": "`resume: true`",
    r"\\?--assistant\b": "`assistants`",
    r"\\?--max-cost\b": "`max_cost`",
    r"\\?--(repeats|model|answers|command|grader|year)\b": r"`\1`",
    r"set `yes`": "set `confirm: true`",
    r"`medpartd (load|download|verify)`": r"the job `\1_data`",
    r"`medpartd remove-expiry`": "the job `remove_expiry`",
}


def in_ui_terms(text: str) -> str:
    """For a message or for Markdown, but never for SQL, where two hyphens start a comment."""
    for command, step in _STEPS.items():
        text = re.sub(command, step, text)
    return text

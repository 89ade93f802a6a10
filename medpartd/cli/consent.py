"""Before a run: show what is in force and what it may cost, and ask."""

from medpartd.cli.output import Output, shown_path
from medpartd.report.wording import dollars
from medpartd.runs.plan import Experiment, Plan


def ask_consent(experiment: Experiment, output: Output, yes: bool) -> None:
    suite, first = experiment.suite, experiment.plans[0]
    count, of_set = len(first.questions), len(suite.questions.questions)
    chosen = f"{count} of {of_set}" if count < of_set else f"all {count}"
    repeats = max(plan.repeats for plan in experiment.plans)
    times = f", {repeats} times each" if repeats > 1 else ""
    _say(output, "Questions", f"{shown_path(suite.questions.file)} ({chosen}{times})")
    _say(output, "Data", suite.data.info.description)
    for plan in experiment.plans:
        _describe(plan, output)
    if first.grader:
        _say(output, "Grader", first.grader.info.description)
    ceiling = f"${experiment.max_cost:g}"
    if not experiment.may_charge:
        if suite.any_database.max_bytes_billed:
            _say(output, "Cost", f"no model calls; queries bill at most {ceiling} (--max-cost)")
        return
    estimate = experiment.estimated_usd()
    guess = "unknown until it has run" if estimate is None else f"about {dollars(estimate)}"
    if any(plan.rechecks for plan in experiment.plans):
        guess += ", and more to ask again what breaks"
    paid = (each.assistant for each in experiment.plans if not each.info.replayed)
    bounded = all(each.knows_cost_in_advance for each in (*paid, first.grader) if each)
    limit = f"at most {ceiling}" if bounded else f"calls stop at {ceiling}, by the cost that each reports"
    unlimited = "" if bounded else "; a call that reports none is not limited"
    _say(output, "Cost", f"{guess}; {limit} (--max-cost){unlimited}")
    output.confirm("Spend this?", yes)


def _describe(plan: Plan, output: Output) -> None:
    _say(
        output, "Answers", f"those saved in {plan.rejudges.label}" if plan.rejudges else plan.info.description
    )
    files = plan.suite.files
    if plan.assistant and plan.assistant.reads_prompt and files.named:
        _say(output, "Prompt", ", ".join(map(shown_path, files.named.values())))
    elif files.skill:
        _say(output, "Skill", shown_path(files.skill))
    if plan.resumes:
        _say(output, "Resuming", f"{plan.resumes.label}, with {plan.to_ask} answers still to get")


def _say(output: Output, name: str, line: str) -> None:
    output.say(f"{name + ':':<11}{line}")

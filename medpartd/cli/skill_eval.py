"""`skill-eval`: Agent Skills evals, on the same engine as `eval`."""

from pathlib import Path
from typing import Annotated

import typer

from medpartd.cli import options
from medpartd.cli.context import current_suite
from medpartd.cli.output import Output
from medpartd.errors import MedpartdError

commands = typer.Typer()


@commands.command("skill-eval")
def skill_eval(
    evals: Annotated[Path, typer.Argument(metavar="EVALS_JSON", help="The cases, or the skill's folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the results into.")],
    skill: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder with SKILL.md.")] = None,
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Also run without the skill, and give the difference.")
    ] = False,
    assistant: options.Assistants = None,
    command: options.Command = None,
    model: options.Models = None,
    case: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only these cases.")] = None,
    repeats: options.Repeats = 1,
    max_cost: options.MaxCost = None,
    note: options.Note = "",
    resume: options.Resume = False,
    clean: Annotated[
        bool, typer.Option("--clean", help="First remove what earlier runs wrote to --out.")
    ] = False,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Run an evals.json, and write the results in the Agent Skills format."""
    from medpartd.cli.run_view import show_run
    from medpartd.cli.running import run_evaluation
    from medpartd.report.agent_skills import SkillOutput, Variant

    options.at_most_one(assistant, model)
    if baseline and not skill:
        raise MedpartdError("--baseline needs --skill.")
    if evals.is_dir():
        evals = evals / "evals" / "evals.json"
    output, suite = Output(as_json), current_suite(evals)
    if suite.questions.skill_name is None:
        raise MedpartdError("expected an object with `skill_name` and `evals`", file=evals, line=1)
    files, chosen = SkillOutput(out, suite.questions.ids), suite.questions.select(options.split_ids(case))
    evaluations = run_evaluation(
        suite,
        output,
        yes,
        assistant=assistant or [],
        command=command,
        grader=False,
        model=model,
        skills=[None, skill] if baseline else [skill],
        only=[question.id for question in chosen],
        repeats=repeats,
        max_cost=max_cost,
        note=note,
        resume=resume,
    )
    if clean:
        files.clean()
    for evaluation in evaluations:
        record = evaluation.record
        is_baseline = baseline and not record.run.conditions.has_skill
        if baseline:
            output.say(f"\n{'Without' if is_baseline else 'With'} the skill", "bold")
        # A program may bring the skill with it.
        is_program = record.run.conditions.assistant.kind == "command"
        variant: Variant = "with_skill" if (skill or is_program) and not is_baseline else "without_skill"
        asked = [question for question in suite.questions.questions if question.id in record.questions]
        files.write_run(record, asked, variant, baseline=is_baseline)
        show_run(evaluation.findings, output)

    benchmark = files.write_benchmark(suite.questions.skill_name)
    summary = benchmark["summary"]
    output.say(
        f"\nAssertions passed: {summary['passed_assertions']} of {summary['total_assertions']}", "bold"
    )
    if delta := benchmark["run_summary"].get("delta"):
        output.say(
            f"With the skill: pass rate {delta['pass_rate']:+.0%}, {delta['tokens']:+,.0f} tokens a case"
        )
    output.say(f"Results: {out / 'benchmark.json'}")
    output.finish(benchmark, ok=all(each.complete for each in evaluations))

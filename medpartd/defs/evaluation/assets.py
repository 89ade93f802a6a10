"""The evaluation assets of one question set: one step, so that all questions share one process."""

from collections.abc import Iterator, Sequence

import dagster as dg

from medpartd.defs.advice import in_ui_terms
from medpartd.defs.board import Board
from medpartd.defs.evaluation.config import EvaluationConfig
from medpartd.defs.evaluation.specs import EVALUATE_JOB, REJUDGE_JOB, STEP, evaluation_specs
from medpartd.defs.evaluation.standing import check_specs
from medpartd.defs.evaluation.step import Step
from medpartd.defs.launch import Launch, refuse_automation
from medpartd.defs.question_sets import SetOutline
from medpartd.defs.resources import ProjectResource
from medpartd.defs.steps import FellShort, chosen_partitions, running_step
from medpartd.errors import MedpartdError
from medpartd.evaluation import Evaluation
from medpartd.files import digest
from medpartd.phrases import listed
from medpartd.report.wording import fraction, how_to_finish, score_line

_IDS_TAG, _RESULT_TAG = "medpartd/question_ids", "result"


def job_tags(outline: SetOutline) -> dict[str, str]:
    """They tell a run which questions the UI showed, since the run reads the file afresh."""
    return {_IDS_TAG: digest(outline.ids)}


def evaluation_assets(outline: SetOutline) -> dg.AssetsDefinition:
    name, specs = outline.named(STEP), evaluation_specs(outline)

    @dg.multi_asset(
        name=name,
        specs=specs,
        check_specs=check_specs(outline),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def evaluation(
        context: dg.AssetExecutionContext, config: EvaluationConfig, project: ProjectResource
    ) -> Iterator[dg.AssetCheckEvaluation]:
        with running_step(context, project.find(), name, specs) as board:
            if _RESULT_TAG in context.run.tags:  # a re-execution starts with the tags of the run before
                context.instance.add_run_tags(context.run.run_id, {_RESULT_TAG: "none"})
            step = _prepare(context, config, project, board, outline)
            _work(step)
            standing = step.standing()
            only_validates = context.selected_asset_keys <= {outline.key("expected_result")}
            if standing.pages.history.records and not only_validates:
                board.show(standing.pages.report())
            yield from standing.checks()
            _sum_up(context, step.made)
            if step.problems:
                raise _incomplete(step)

    return evaluation


def _prepare(
    context: dg.AssetExecutionContext,
    config: EvaluationConfig,
    project: ProjectResource,
    board: Board,
    outline: SetOutline,
) -> Step:
    suite, launch = project.suite(outline.file), Launch.of(context.instance, context.run)
    config = launch.settings(config, outline.named(STEP))
    chosen, every = chosen_partitions(context), suite.questions.ids
    is_outdated = context.run.tags.get(_IDS_TAG, digest(every)) != digest(every)
    if is_outdated and len(chosen) > 1 and chosen != every:
        raise MedpartdError(
            "Questions were added or removed after the UI read this file, so nothing was done. "
            "Press Deployment, then Reload, and launch again.",
            file=outline.file,
        )
    if config.only and chosen:
        raise MedpartdError("Choose questions either as partitions or with `only`.")
    board.keep_to(suite.data.store)
    only = () if chosen == every else chosen or config.only
    return Step(context, board, outline, suite, launch, config, only)


def _work(step: Step) -> None:
    run, config = step.context.run, step.config
    selected = {key.path[-1] for key in step.context.selected_asset_keys}
    if "generated_sql" in selected and run.job_name != step.outline.named(REJUDGE_JOB):
        refuse_automation(run)
        is_job = run.job_name == step.outline.named(EVALUATE_JOB)
        has_consent = bool(is_job or step.launch.is_one_partition or config.spend or config.resume)
        if has_consent or config.answers:
            step.ask(has_consent=has_consent)
        else:
            _do_free_work(step, judges="judgment" in selected)
    elif selected & {"generated_sql", "judgment"}:
        step.rejudge()
    elif "expected_result" in selected:
        step.validate()


def _do_free_work(step: Step, *, judges: bool) -> None:
    log, job = step.context.log, step.outline.named(EVALUATE_JOB)
    log.warning(f"generated_sql costs money and was left alone. To consent, launch the job `{job}`.")
    try:
        step.suite.require_data()
        step.suite.prompt_hash()  # opens its databases
    except MedpartdError as error:  # the whole graph may hold a set whose data is not on this machine
        log.warning(f"This set was passed over. {in_ui_terms(str(error))}")
        return
    answered = step.standing().answered.keys()
    wanted = set(step.only or step.suite.questions.ids)
    if judges and wanted & answered:
        step.rejudge()
    if not (judges and wanted <= answered):
        step.validate()
    if step.problems:  # failing the run would turn red every answer that it left alone
        log.warning(_incomplete(step).description)
        step.problems.clear()


def _sum_up(context: dg.AssetExecutionContext, made: Sequence[Evaluation]) -> None:
    """At the end of the log, where the run's page opens, and as a tag, which the list of runs shows."""
    results = []
    for run in made:
        score, comparison = run.findings.score, run.comparison
        against = (
            f" Against {comparison.before.label}: {in_ui_terms(comparison.conclusion)}" if comparison else ""
        )
        context.log.info(f"{run.findings.title}: {score_line(score)}.{against} Report: {run.report}")
        number = f"run {run.number}, " if run.number else ""
        results.append(
            f"{number}{fraction(score, 'substantive')}, {run.record.run.conditions.assistant.name}"
        )
    if results:
        context.instance.add_run_tags(context.run.run_id, {_RESULT_TAG: "; ".join(results)})


def _incomplete(step: Step) -> FellShort:
    ids = [each for each in step.suite.questions.ids if each in step.problems]
    advice = next(filter(None, (how_to_finish(run.record) for run in step.made)), "")
    return FellShort(f"Incomplete: {listed(ids)}. {ids[0]}: {step.problems[ids[0]]} {advice}", step.problems)

"""`remove_expiry`, which only a person starts."""

import dagster as dg
from pydantic import Field

from medpartd.defs.bigquery import connect
from medpartd.defs.data.run_log import log_notes
from medpartd.defs.resources import ProjectResource
from medpartd.defs.steps import in_plain_words


class RemoveExpiryConfig(dg.Config):
    confirm: bool = Field(default=False, description="Remove them. Without this, the run only lists them.")


@dg.op
def remove_expirations(
    context: dg.OpExecutionContext, config: RemoveExpiryConfig, project: ProjectResource
) -> None:
    from medpartd.databases.bigquery.dataset import RemoteDataset
    from medpartd.partd.remove_expiry import remove_expiry

    with in_plain_words():
        settings = project.find().settings
        remote = RemoteDataset(connect(settings), settings)
        removal = remove_expiry(remote, yes=config.confirm, notify=log_notes(context))
    if removal is None:
        context.log.warning("Nothing was changed. To remove these, launch again with `confirm: true`.")
    elif removal.remaining:
        raise dg.Failure(f"BigQuery kept these: {'; '.join(one.description for one in removal.remaining)}")
    else:
        context.log.info(f"Nothing in {remote.id} is set to expire.")


@dg.job
def remove_expiry() -> None:
    """List BigQuery's expirations on the dataset and its tables; with `confirm`, remove them."""
    remove_expirations()

"""The private Cloud Run job that runs `medpartd verify` daily."""

from pathlib import Path

from medpartd.cloud_run.cloud import Cloud
from medpartd.cloud_run.steps import DeployStep
from medpartd.settings import Settings, variable_name

_ACCOUNT = "medpartd-verify"
_SERVICES = ("run", "cloudbuild", "artifactregistry", "cloudscheduler", "iam", "compute", "bigquery")
_JOB_SETTINGS = ("bq_project", "bq_dataset", "bq_location", "max_bytes_billed", "query_timeout")


def plan_verify_job(
    settings: Settings, folder: Path, schedule: str, region: str | None = None
) -> list[DeployStep]:
    cloud = Cloud.of(settings, region)
    project, region, gcloud = cloud.project, cloud.region, cloud.gcloud
    job, account = cloud.name("verify"), cloud.address_of(_ACCOUNT)
    variables = [f"{variable_name(name)}={getattr(settings, name)}" for name in _JOB_SETTINGS]
    trigger = (
        job,
        f"--location={region}",
        f"--schedule={schedule}",
        f"--uri=https://run.googleapis.com/v2/projects/{project}/locations/{region}/jobs/{job}:run",
        "--http-method=POST",
        f"--oauth-service-account-email={account}",
    )
    return [
        cloud.turn_on(*_SERVICES),
        cloud.create_account("Create the job's service account", _ACCOUNT),
        *cloud.let_read(account, [cloud.dataset], job),
        *cloud.let_build(),
        DeployStep(
            "Build the image and create the job",
            gcloud(
                "run jobs deploy",
                job,
                f"--source={folder}",
                f"--region={region}",
                f"--service-account={account}",
                f"--set-env-vars={','.join(variables)}",
                "--memory=1Gi",
                "--max-retries=0",
                "--task-timeout=30m",
            ),
        ),
        DeployStep(
            "Let the service account start the job",
            gcloud(
                "run jobs add-iam-policy-binding",
                job,
                f"--region={region}",
                f"--member=serviceAccount:{account}",
                "--role=roles/run.invoker",
            ),
            is_grant=True,
        ),
        DeployStep(
            "Schedule it",
            gcloud("scheduler jobs create http", *trigger),
            exists=gcloud("scheduler jobs describe", job, f"--location={region}"),
            update=gcloud("scheduler jobs update http", *trigger),
        ),
        DeployStep(
            "Run it once, to see verification pass",
            gcloud("run jobs execute", job, f"--region={region}", "--wait"),
        ),
    ]

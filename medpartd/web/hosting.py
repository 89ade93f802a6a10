"""The Ask pages as a private Cloud Run service: the folder to build, and the gcloud commands."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medpartd.assistants.named import named_settings
from medpartd.cloud_run.cloud import Cloud, write_build_folder
from medpartd.cloud_run.steps import DeployStep, find_gcloud, run_steps
from medpartd.errors import MedpartdError
from medpartd.files import write_text
from medpartd.partd import pack
from medpartd.project import BUNDLED, Project
from medpartd.runs.feedback import Inbox
from medpartd.settings import AssistantSettings
from medpartd.suites.instructions import InstructionFiles
from medpartd.suites.suite import Suite

CHECK_ACCOUNT = "medpartd-app-check"  # can pass the sign-in, and do nothing else
_ACCOUNT = "medpartd-app"
_SERVICES = ("run", "cloudbuild", "artifactregistry", "iam", "iamcredentials", "compute", "bigquery", "iap")
# Of the settings, only these go into the image: others may hold a secret.
_SETTINGS = {
    *("warehouse", "bq_project", "bq_dataset", "bq_location", "max_bytes_billed", "usd_per_tib"),
    *("query_timeout", "model", "effort", "question_timeout", "prices"),
}
# The image's user owns the mount. Nothing is cached, so that two instances see each other's spending.
_MOUNT_OPTIONS = "uid=65534;gid=65534;metadata-cache-ttl-secs=0"


@dataclass(frozen=True)
class Hosting:
    suite: Suite
    assistant_name: str | None
    allowed: Sequence[str]
    secret: str
    max_cost: float
    max_daily_cost: float
    region: str | None = None

    def __post_init__(self) -> None:
        if self.suite.questions.databases:
            raise MedpartdError("The hosted app reads BigQuery, not a set's `database`.")
        if not self.allowed:
            raise MedpartdError("Say who may sign in, as in --allow group:analysts@example.com.")
        for member in self.allowed:
            if not re.fullmatch(r"(user|group):[^@\s]+@[\w.-]+|domain:[\w.-]+", member):
                raise MedpartdError(f"--allow takes user:EMAIL, group:EMAIL or domain:NAME, not `{member}`.")
        if self.secret.startswith("sk-ant-"):
            raise MedpartdError("--secret takes the name of a secret in Secret Manager, not the key itself.")
        own = self._assistant
        if own.kind != "model" or own.provider not in ("anthropic", "vertex") or own.base_url:
            raise MedpartdError(
                "The hosted app asks Claude, at Anthropic or on Vertex AI, with no `base_url`."
            )

    @property
    def cloud(self) -> Cloud:
        return Cloud.of(self.suite.project.settings, self.region)

    @property
    def folder(self) -> Path:
        return self.suite.project.home / "cloud-run-app-build"

    def write_folder(self) -> None:
        """The package, the question file, what the assistant is taught, and settings. No data or key."""
        project, own = self.suite.project, self._assistant
        taught = InstructionFiles(own.rules, own.glossary, own.examples).named.values()
        files = [self.suite.questions.file, *self.suite.files.named.values()]
        write_build_folder(self.folder, "app.Dockerfile")
        for file in [*files, *(project.root / each for each in taught)]:
            copy = self.folder / "project" / _relative(project, file)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        settings = project.settings.model_dump(mode="json", include=_SETTINGS, exclude_none=True)
        if self.assistant_name:
            settings["assistants"] = {self.assistant_name: own.model_dump(mode="json", exclude_defaults=True)}
        lines = (f"{name} = {_toml(value)}\n" for name, value in settings.items())
        write_text(self.folder / "project" / "medpartd.toml", "".join(lines))

    def plan(self) -> list[DeployStep]:
        cloud, service = self.cloud, self.cloud.name("app")
        account, bucket = cloud.address_of(_ACCOUNT), f"gs://{_bucket(cloud)}"
        member, region = f"--member=serviceAccount:{account}", f"--region={cloud.region}"
        on_vertex = self._assistant.provider == "vertex"

        def grant(purpose: str, words: str, *arguments: str) -> DeployStep:
            return DeployStep(
                purpose, cloud.gcloud(f"{words} add-iam-policy-binding", *arguments), is_grant=True
            )

        def admit(who: str) -> DeployStep:
            resource = ("--resource-type=cloud-run", f"--service={service}", region)
            binding = (f"--member={who}", "--role=roles/iap.httpsResourceAccessor", "--condition=None")
            return grant(f"Let {who} sign in", "iap web", *resource, *binding)

        if on_vertex:
            billed = Cloud(self._assistant.project or cloud.project, cloud.region, cloud.dataset)
            model_steps = [billed.grant("Let it ask Claude on Vertex AI", account, "aiplatform.user")]
        else:
            create = f"gcloud secrets create {self.secret} --data-file=- --project={cloud.project}"
            model_steps = [
                DeployStep(
                    f"Find the key's secret (to make it, pipe the key into `{create}`)",
                    cloud.gcloud("secrets describe", self.secret, "--format=value(name)"),
                ),
                grant(
                    "Let it read the key",
                    "secrets",
                    self.secret,
                    member,
                    "--role=roles/secretmanager.secretAccessor",
                ),
            ]
        return [
            cloud.turn_on(*_SERVICES, "storage", "aiplatform" if on_vertex else "secretmanager"),
            cloud.create_account("Create the app's service account", _ACCOUNT),
            *model_steps,
            *cloud.let_read(account, self._datasets(), service),
            DeployStep(
                "Create a private bucket for conversations, feedback and the day's spending",
                cloud.gcloud(
                    "storage buckets create",
                    bucket,
                    f"--location={cloud.region}",
                    "--uniform-bucket-level-access",
                    "--public-access-prevention",
                ),
                exists=cloud.gcloud("storage buckets describe", bucket),
            ),
            grant(
                "Let it use the bucket", "storage buckets", bucket, member, "--role=roles/storage.objectUser"
            ),
            *cloud.let_build(),
            DeployStep(
                "Create IAP's own account",
                cloud.gcloud("beta services identity create", "--service=iap.googleapis.com"),
            ),
            DeployStep("Build the image and start the app, behind IAP", self._deploy_command()),
            grant(
                "Let IAP alone call the app",
                "run services",
                service,
                region,
                "--member=serviceAccount:service-${PROJECT_NUMBER}@gcp-sa-iap.iam.gserviceaccount.com",
                "--role=roles/run.invoker",
            ),
            cloud.create_account("Create the account that asks one question after a deploy", CHECK_ACCOUNT),
            *map(admit, [*self.allowed, f"serviceAccount:{cloud.address_of(CHECK_ACCOUNT)}"]),
            DeployStep(
                "Find the app's address",
                cloud.gcloud("run services describe", service, region, "--format=value(status.url)"),
                sets="APP_URL",
            ),
        ]

    @property
    def _assistant(self) -> AssistantSettings:
        name = self.assistant_name
        return named_settings(name, self.suite.project) if name else AssistantSettings()

    def _datasets(self) -> list[str]:
        """Those of this project that the set reads. Access to another project's is that project's to give."""
        questions, cloud = self.suite.questions, self.cloud
        names = (table.name.split(".") for table in questions.tables)
        declared = [name[-2] for name in names if len(name) == 2 or name[:-2] == [cloud.project]]
        return list(dict.fromkeys([*[cloud.dataset] * pack.serves(questions), *declared]))

    def _deploy_command(self) -> tuple[str, ...]:
        cloud, own, service = self.cloud, self._assistant, self.cloud.name("app")
        names = {"questions": _relative(self.suite.project, self.suite.questions.file).as_posix()}
        names |= {"assistant": self.assistant_name} if self.assistant_name else {}
        for name in names.values():
            if not re.fullmatch(r"[\w./ -]+", name):
                raise MedpartdError(f"Cloud Run cannot be given `{name}`; rename it with letters and digits.")
        arguments = (
            "--host=0.0.0.0",
            "--port=8080",
            f"--iap-audience=/projects/${{PROJECT_NUMBER}}/locations/{cloud.region}/services/{service}",
            f"--max-cost={self.max_cost:g}",
            f"--max-daily-cost={self.max_daily_cost:g}",
            *(f"--{option}={name}" for option, name in names.items()),
        )
        key = f"--set-secrets={own.api_key_env or 'ANTHROPIC_API_KEY'}={self.secret}:latest"
        volume = f"name=data,type=cloud-storage,bucket={_bucket(cloud)},mount-options={_MOUNT_OPTIONS}"
        return cloud.gcloud(
            "run deploy",
            service,
            f"--source={self.folder}",
            f"--region={cloud.region}",
            f"--service-account={cloud.address_of(_ACCOUNT)}",
            "--no-allow-unauthenticated",
            "--iap",
            "--port=8080",
            f"--args={','.join(arguments)}",
            "--clear-secrets" if own.provider == "vertex" else key,
            f"--add-volume={volume}",
            "--add-volume-mount=volume=data,mount-path=/data",
            "--execution-environment=gen2",
            "--memory=2Gi",
            "--max-instances=1",  # a question's progress is in the memory of the instance that answers it
            "--no-cpu-throttling",  # and it is answered between requests
        )


def fetch_feedback(project: Project) -> None:
    """Copy the hosted app's feedback to this project's, where `draft` and the review page read it."""
    cloud, folder, said = Cloud.of(project.settings), Inbox.of(project).folder, list[str]()
    folder.mkdir(parents=True, exist_ok=True)
    copy = cloud.gcloud("storage rsync", f"gs://{_bucket(cloud)}/{folder.name}", str(folder))
    if run_steps(find_gcloud(), [DeployStep("Fetch the feedback", copy)], said.append):
        raise MedpartdError(f"No feedback could be fetched; is there any yet? {said[-1].strip()}")


def _bucket(cloud: Cloud) -> str:
    return f"{cloud.project.rpartition(':')[2]}-{cloud.name('app')}"[:63].rstrip("-")


def _relative(project: Project, file: Path) -> Path:
    """Its place in the project, where the package's copy stands in for a file that the project lacks."""
    file = Path(os.path.normpath(file.absolute()))
    for root in sorted((project.root, BUNDLED), key=lambda each: len(each.parts), reverse=True):
        if file.is_relative_to(root):
            return file.relative_to(root)
    raise MedpartdError("only files inside the project can go into the image", file=file)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(name)} = {_toml(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)

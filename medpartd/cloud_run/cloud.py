"""What the daily job and the hosted app share: the folder that is built, and steps on the project."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import requires
from pathlib import Path

from medpartd.cloud_run.steps import Command, DeployStep
from medpartd.project import BUNDLED
from medpartd.settings import Settings

_REGION_OF_MULTI_REGION = {"us": "us-central1", "eu": "europe-west1"}


def write_build_folder(folder: Path, container_file: str = "Dockerfile") -> None:
    """The container file, this very copy of the package, and its requirements. No data or settings."""
    package = Path(__file__).parents[1]
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(package, folder / "medpartd", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(BUNDLED / "deploy" / container_file, folder / "Dockerfile")
    needed = [line for line in requires("medpartd") or () if "extra ==" not in line]
    (folder / "requirements.txt").write_text("\n".join(needed) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Cloud:
    """The project, region and dataset of a deployment."""

    project: str
    region: str
    dataset: str

    @classmethod
    def of(cls, settings: Settings, region: str | None = None) -> "Cloud":
        location = settings.bq_location.lower()
        region = region or _REGION_OF_MULTI_REGION.get(location, location)
        return cls(str(settings.bq_project), region, settings.bq_dataset)

    def name(self, kind: str) -> str:
        return f"medpartd-{kind}-{self.dataset.lower().replace('_', '-')}"[:49].rstrip("-")

    def address_of(self, account: str) -> str:
        project = ".".join(reversed(self.project.split(":")))  # `example.com:shop` is `shop.example.com` here
        return f"{account}@{project}.iam.gserviceaccount.com"

    def gcloud(self, words: str, *arguments: str) -> Command:
        return ("gcloud", *words.split(), *arguments, f"--project={self.project}", "--quiet")

    def turn_on(self, *services: str) -> DeployStep:
        names = (f"{each}.googleapis.com" for each in services)
        return DeployStep("Turn on the services", self.gcloud("services enable", *names))

    def create_account(self, purpose: str, account: str) -> DeployStep:
        exists = self.gcloud("iam service-accounts describe", self.address_of(account))
        return DeployStep(purpose, self.gcloud("iam service-accounts create", account), exists=exists)

    def grant(self, purpose: str, address: str, role: str, condition: str = "None") -> DeployStep:
        binding = (f"--member=serviceAccount:{address}", f"--role=roles/{role}", f"--condition={condition}")
        command = self.gcloud("projects add-iam-policy-binding", self.project, *binding)
        return DeployStep(purpose, command, is_grant=True)

    def let_read(self, address: str, datasets: Sequence[str], title: str) -> list[DeployStep]:
        steps = [self.grant("Let it run queries", address, "bigquery.jobUser")]
        for name in datasets:
            dataset = f"projects/{self.project}/datasets/{name}"
            only_this = f'resource.name == "{dataset}" || resource.name.startsWith("{dataset}/")'
            condition = f"title={title},expression={only_this}"
            steps.append(
                self.grant(f"Let it read the dataset {name}", address, "bigquery.dataViewer", condition)
            )
        return steps

    def let_build(self) -> list[DeployStep]:
        builder = "${PROJECT_NUMBER}-compute@developer.gserviceaccount.com"
        return [
            DeployStep(
                "Find the project's number, which names its build account",
                self.gcloud("projects describe", self.project, "--format=value(projectNumber)"),
                sets="PROJECT_NUMBER",
            ),
            self.grant("Let the build account build from source", builder, "run.builder"),
        ]

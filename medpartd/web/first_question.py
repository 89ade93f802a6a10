"""After a deploy, one real question through the sign-in. An app that starts may reach no model or data."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from medpartd.cloud_run.steps import DeployStep, run_steps
from medpartd.errors import MedpartdError
from medpartd.runs.chats import Asked
from medpartd.web.hosting import CHECK_ACCOUNT, Hosting

_ADMISSION_DELAYS = (5, 10, 15, *[30] * 13)  # seconds; a grant can take seven minutes to hold
_POLL_SECONDS = 1.0

Say = Callable[[str], None]


def ask_first_question(hosting: Hosting, gcloud: str, url: str, say: Say) -> Asked:
    """Raises MedpartdError unless strangers are kept out, and the answer has a result from the warehouse."""
    questions = hosting.suite.questions.questions
    question = next((each for each in questions if each.expected_sql), questions[0]).prompts[0]
    seconds = hosting.suite.project.settings.question_timeout + 120
    try:
        if requests.get(url, allow_redirects=False, timeout=60).status_code == 200:
            raise MedpartdError(f"{url} answers without a sign-in. Take it down, and find out why.")
        with requests.Session() as session:
            session.headers["authorization"] = f"Bearer {_token(hosting, gcloud, url, say)}"
            _wait_to_be_admitted(session, url, say)
            say(f"Asking: {question}")
            asked = _ask(session, url, question, seconds)
    except requests.RequestException as error:
        raise MedpartdError(f"The app did not answer: {error}") from None
    if not asked.result:
        cause = asked.problem or asked.sql_error or f"the reply had no query: {asked.text}"
        raise MedpartdError(f"The first question got no result: {cause}")
    return asked


def _token(hosting: Hosting, gcloud: str, url: str, say: Say) -> str:
    """IAP takes a token that a service account signs for the app's address."""
    cloud, found = hosting.cloud, dict[str, str]()
    account, now = cloud.address_of(CHECK_ACCOUNT), int(time.time())
    whoami = cloud.gcloud("auth list", "--filter=status:ACTIVE", "--format=value(account)")
    if run_steps(gcloud, [DeployStep("Find who is deploying", whoami, sets="DEPLOYER")], say, found):
        raise MedpartdError("gcloud has no active account.")
    kind = "serviceAccount" if found["DEPLOYER"].endswith(".gserviceaccount.com") else "user"
    binding = (account, f"--member={kind}:{found['DEPLOYER']}", "--role=roles/iam.serviceAccountTokenCreator")
    with TemporaryDirectory() as folder:
        claims, token = Path(folder, "claims.json"), Path(folder, "token")
        claims.write_text(
            json.dumps({"iss": account, "sub": account, "aud": f"{url}/*", "iat": now, "exp": now + 3000})
        )
        grant = cloud.gcloud("iam service-accounts add-iam-policy-binding", *binding)
        sign = cloud.gcloud(
            "iam service-accounts sign-jwt", str(claims), str(token), f"--iam-account={account}"
        )
        steps = [
            DeployStep(f"Let them sign as {CHECK_ACCOUNT}", grant, is_grant=True),
            DeployStep("Sign a token for the app", sign, is_grant=True),
        ]
        if failed := run_steps(gcloud, steps, say):
            raise MedpartdError(f"No question could be asked. Stopped at: {failed.purpose}.")
        return token.read_text().strip()


def _wait_to_be_admitted(session: requests.Session, url: str, say: Say) -> None:
    delays = list(_ADMISSION_DELAYS)
    while (response := session.get(url, allow_redirects=False, timeout=60)).status_code != 200:
        if not (delays and response.status_code in (302, 401, 403)):
            raise MedpartdError(
                f"Signed in, the app answered {response.status_code}. Read the service's log."
            )
        say(f"  Not let in yet ({response.status_code}); trying again in {delays[0]} s.")
        time.sleep(delays.pop(0))


def _ask(session: requests.Session, url: str, question: str, seconds: float) -> Asked:
    sent = session.post(f"{url}/chats", {"question": question}, allow_redirects=False, timeout=60)
    if sent.status_code != 303:
        raise MedpartdError(f"The app answered the question with {sent.status_code}. Read the service's log.")
    address, deadline = f"{url}{sent.headers['location'].partition('#')[0]}/state", time.monotonic() + seconds
    while time.monotonic() < deadline:
        response = session.get(address, allow_redirects=False, timeout=60)
        response.raise_for_status()
        if not response.json()["under_way"]:
            return Asked.model_validate(response.json())
        time.sleep(_POLL_SECONDS)
    raise MedpartdError(f"The first question had no answer after {seconds:g} s.")

"""HTTP with retries. An answer that proves wrong is retried like one that failed."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import requests
import tenacity

from medpartd.errors import MedpartdError
from medpartd.partd.events import Note, Notify

_ATTEMPTS = 6
_LONGEST_WAIT = 300
_TIMEOUTS = (15, 120)  # to connect, and between two pieces of the answer
_TRANSIENT_STATUSES = {403, 408, 429}  # CMS's front end answers 403 as well as 429 under load
_BACKOFF = tenacity.wait_exponential(2) + tenacity.wait_random(0, 1)

T = TypeVar("T")


class BadAnswer(Exception):
    """Worth another try."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def get(url: str) -> requests.Response:
    response = requests.get(url, stream=True, timeout=_TIMEOUTS)
    if response.ok:
        return response
    response.close()
    cause = f"HTTP {response.status_code} {response.reason}"
    if response.status_code in _TRANSIENT_STATUSES or response.status_code >= 500:
        seconds = response.headers.get("Retry-After", "")
        raise BadAnswer(cause, int(seconds) if seconds.isdecimal() else 0)
    raise MedpartdError(f"{url} answered {cause}.")


def get_json(url: str) -> Any:
    with get(url) as response:
        try:
            return response.json()
        except requests.JSONDecodeError:
            raise BadAnswer("the answer is not JSON") from None


def with_retries(url: str, attempt: Callable[[], T], notify: Notify) -> T:
    def once() -> T:
        try:
            return attempt()
        except (
            requests.ConnectionError,
            requests.Timeout,
            requests.exceptions.ChunkedEncodingError,
        ) as error:
            raise BadAnswer(f"the connection failed ({type(error).__name__})") from error
        except requests.RequestException as error:
            raise MedpartdError(f"Could not fetch {url}: {error}") from error

    def wait(state: tenacity.RetryCallState) -> float:
        return min(max(_BACKOFF(state), _failure(state).retry_after), _LONGEST_WAIT)

    def announce(state: tenacity.RetryCallState) -> None:
        notify(Note(f"{url}: {_failure(state)}. Trying again in {state.upcoming_sleep:.0f} s."))

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(BadAnswer),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=wait,
        sleep=_sleep,
        before_sleep=announce,
        reraise=True,
    )
    try:
        return retrying(once)
    except BadAnswer as error:
        raise MedpartdError(f"Gave up on {url} after {_ATTEMPTS} tries: {error}.") from error


def _sleep(seconds: float) -> None:
    time.sleep(seconds)


def _failure(state: tenacity.RetryCallState) -> BadAnswer:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, BadAnswer)
    return error

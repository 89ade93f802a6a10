"""One gcloud command of a deployment, and running a list of them."""

import re
import shlex
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE, STDOUT, Popen

from medpartd.errors import MedpartdError

_VARIABLE = re.compile(r"\$\{(PROJECT_NUMBER)\}")
_GRANT_DELAYS = (5, 10, 20, 30, 30, 30)  # seconds

Command = tuple[str, ...]


@dataclass(frozen=True)
class DeployStep:
    """Where `exists` succeeds, `update` runs in place of `command`, or nothing. So it can be repeated."""

    purpose: str
    command: Command
    exists: Command | None = None
    update: Command | None = None
    sets: str | None = None  # later commands have what it prints as ${NAME}
    is_grant: bool = False  # IAM takes a while to see a new account, so a grant is tried again

    def shell_line(self) -> str:
        words = (f'"{word}"' if _VARIABLE.search(word) else shlex.quote(word) for word in self.command)
        return f"{self.sets}=$({' '.join(words)})" if self.sets else " ".join(words)


def find_gcloud() -> str:
    if program := shutil.which("gcloud"):
        return program
    raise MedpartdError("gcloud is not on PATH: install the Google Cloud CLI, or use Cloud Shell.")


def run_steps(
    gcloud: str, steps: Sequence[DeployStep], say: Callable[[str], None], found: dict[str, str] | None = None
) -> DeployStep | None:
    """Run the steps as far as the first that fails, which is returned. `found` gets what they set."""
    variables = {} if found is None else found

    def last_line(command: Command, show: Callable[[str], None], errors: int | None = STDOUT) -> str | None:
        """None if the command fails."""
        arguments = [_VARIABLE.sub(lambda name: variables[name[1]], word) for word in command[1:]]
        line = ""
        with Popen(
            [gcloud, *arguments], stdin=DEVNULL, stdout=PIPE, stderr=errors, text=True, errors="replace"
        ) as process:
            for line in process.stdout or ():
                show(f"  {line.rstrip()}")
        return None if process.returncode else line.strip()

    for number, step in enumerate(steps, 1):
        say(f"[{number}/{len(steps)}] {step.purpose}")
        exists = step.exists and last_line(step.exists, lambda _: None) is not None
        if not (command := step.update if exists else step.command):
            continue
        delays = list(_GRANT_DELAYS if step.is_grant else ())
        # A notice from gcloud must not be taken for the value that a step sets.
        while (printed := last_line(command, say, None if step.sets else STDOUT)) is None:
            if not delays:
                return step
            say(f"  Trying again in {delays[0]} s, as a new account takes a while to be known.")
            time.sleep(delays.pop(0))
        if step.sets:
            variables[step.sets] = printed
    return None

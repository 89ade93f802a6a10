"""Where a database is: a URL or a file, with `${VARIABLES}` filled in only when it is opened."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from medpartd.errors import MedpartdError

VARIABLE = re.compile(r"\$\{(\w+)\}")
SECRET_OPTION = re.compile(r"password|passwd|pwd|secret|token|key$|odbc_connect|credentials", re.I)
_FILE_URL = re.compile(r"(?:sqlite|duckdb)(?:\+\w+)?:///([^?]*)")
_PASSWORD = re.compile(r"(://[^:/]*:)([^@]+)@")
# urlsplit would end a password at a /, ? or #.
_LOGIN = re.compile(r"(\w+)(?:\+\w+)?://(?:([^:/]*)(?::([^@]*))?@)?(.*)")
_OPTION = re.compile(r"(?<=[?&])(\w+)=([^&]+)")
_FORMS = "a URL such as postgresql://user:${DB_PASSWORD}@host/name, or a SQLite or DuckDB file"

# Of every database that this process has opened, so that they can be kept out of what is stored.
passwords_in_use: set[str] = set()


@dataclass(frozen=True, repr=False)
class Url:
    """A URL in SQLAlchemy's form. SQLAlchemy's own reader takes a tenth of a second to import."""

    text: str
    backend: str
    user: str | None
    password: str | None
    host: str | None
    port: int | None
    database: str | None
    options: dict[str, str]

    @classmethod
    def of(cls, text: str) -> Url:
        """Raises ValueError."""
        if not (found := _LOGIN.fullmatch(text)):
            raise ValueError("not a URL")
        backend, user, password, rest = found.groups()
        place = urlsplit(f"//{rest}", allow_fragments=False)
        if "@" in place.netloc:
            raise MedpartdError(
                "In the database's URL, write an @ in the password as %40, or use a ${VARIABLE}."
            )
        parts = (user, password, place.hostname, place.path[1:])
        user, password, host, database = (unquote(each) if each else None for each in parts)
        options = dict(parse_qsl(place.query))
        return cls(text, backend, user, password, host, place.port, database, options)


@dataclass(frozen=True)
class Address:
    written: str = field(repr=False)
    folder: Path  # where a relative file name starts

    @cached_property
    def file(self) -> Path | None:
        text = self._filled_in()
        if found := _FILE_URL.match(text):
            text = found[1]
        elif "://" in text:
            return None
        if re.search(r":.*@|password\s*=", text, re.I):  # no file name, and not to be shown as one
            raise MedpartdError(f"`database` must be {_FORMS}.")
        return self.folder / Path(text).expanduser()

    @cached_property
    def url(self) -> Url:
        text = re.sub(r"^postgres:", "postgresql:", self._filled_in())
        try:
            url = Url.of(text)
        except ValueError:
            raise MedpartdError(f"`database` must be {_FORMS}.") from None
        options = (value for name, value in url.options.items() if SECRET_OPTION.search(name))
        passwords_in_use.update(filter(None, (url.password, *options)))
        return url

    @property
    def name(self) -> str:
        """For people and records. It names neither host nor user, which differ between teammates."""
        return self.file.name if self.file else self.url.database or self.url.backend

    @property
    def has_secret_written_out(self) -> bool:
        secrets = [password for _, password in _PASSWORD.findall(self.written)]
        secrets += [value for name, value in _OPTION.findall(self.written) if SECRET_OPTION.search(name)]
        return not all(map(VARIABLE.fullmatch, secrets))

    def safe_to_store(self) -> tuple[Address, list[str]]:
        """With a variable in place of each secret that is written out, and those that are not yet set."""
        unset: list[str] = []

        def variable(secret: str, new_name: str) -> str:
            if VARIABLE.fullmatch(secret):
                return secret
            holders = [name for name, value in os.environ.items() if value in (secret, unquote(secret))]
            name = next(filter(SECRET_OPTION.search, holders), new_name)
            unset.extend([name] if name not in holders else [])
            return f"${{{name}}}"

        def option(found: re.Match[str]) -> str:
            is_secret = SECRET_OPTION.search(found[1])
            return f"{found[1]}={variable(found[2], f'DB_{found[1].upper()}')}" if is_secret else found[0]

        if self.file:
            return self, []
        whole = next((name for name, value in os.environ.items() if value == self.written), None)
        if whole and not VARIABLE.search(self.written):
            return Address(f"${{{whole}}}", self.folder), []
        text = _PASSWORD.sub(lambda found: f"{found[1]}{variable(found[2], 'DB_PASSWORD')}@", self.written)
        return Address(_OPTION.sub(option, text), self.folder), unset

    def _filled_in(self) -> str:
        def value(found: re.Match[str]) -> str:
            if (text := os.getenv(found[1])) is None:
                raise MedpartdError(
                    f"The question set's `database` needs the variable {found[1]}, which is not set."
                )
            before, after = self.written[: found.start()], self.written[found.end() :]
            is_one_field = "://" in before and ("@" in after or "?" in before)
            return quote(text, safe="") if is_one_field else text

        return VARIABLE.sub(value, self.written).strip()


def without_passwords(text: str) -> str:
    """Whole words only, or a password such as `db` would garble the message."""
    for password in sorted(passwords_in_use, key=len, reverse=True):
        for form in {password, quote(password, safe="")}:
            text = re.sub(rf"(?<![^\W_]){re.escape(form)}(?![^\W_])", "[password]", text)
    return text

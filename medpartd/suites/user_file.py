"""What all the files that users write share: reading their text, and reporting a bad field."""

import difflib
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError

from medpartd.errors import MedpartdError

MAX_FILE_BYTES = 20 * 1024**2

Location = tuple[str | int, ...]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


def _as_list(value: object) -> object:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


OneOrMany = Annotated[tuple[T, ...], BeforeValidator(_as_list)]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def check_size(path: Path) -> None:
    if not path.is_file():
        raise MedpartdError("no such file", file=path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise MedpartdError(f"larger than the limit of {MAX_FILE_BYTES // 1024**2} MB", file=path)


def read_text(path: Path) -> str:
    check_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise MedpartdError("not UTF-8 text; save the file as UTF-8", file=path, line=line) from None


def json_decoder(file: Path, line: Callable[[], int]) -> json.JSONDecoder:
    """Numbers stay as typed, so that the id 1.10 is not 1.1, and a repeated field is refused."""

    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(fields := dict(pairs)) < len(pairs):
            raise MedpartdError("a field is given twice", file=file, line=line())
        return fields

    return json.JSONDecoder(strict=False, parse_float=str, parse_int=str, object_pairs_hook=without_repeats)


def validated(model: type[M], value: object, file: Path, line_of: Callable[[Location], int]) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        # A misspelt field is also a missing one; the spelling is the cause.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        location = problem["loc"]
        field = next((part for part in reversed(location) if isinstance(part, str)), None)
        if problem["type"] == "extra_forbidden":
            beside = (each for each in error.errors() if each["loc"][:-1] == location[:-1])
            lacking = [f"; `{each['loc'][-1]}` is missing" for each in beside if each["type"] == "missing"]
            hint = suggestion(str(field), list(_field_names(model))) or "".join(lacking)
            message = f"unknown field `{field}`{hint}"
        elif problem["type"] == "missing":
            message = f"the field `{field}` is missing"
        elif problem["type"] == "value_error":
            message = problem["msg"].removeprefix("Value error, ")
        elif problem["type"] == "model_type":
            message = "expected fields, written as `name: value`"
        else:
            message = f"`{field}`: {problem['msg']}" if field else problem["msg"]
        raise MedpartdError(message, file=file, line=line_of(location)) from None


def suggestion(word: str, known: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    return f"; did you mean `{nearest[0]}`?" if nearest and nearest[0] != word else ""


def _field_names(annotation: Any) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield name
            yield from _field_names(field.annotation)
    for argument in get_args(annotation):
        yield from _field_names(argument)

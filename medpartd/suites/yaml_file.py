"""YAML without its surprises: scalars stay text until a model types them, and each knows its line."""

import json
import re
from pathlib import Path
from typing import Any, NoReturn

import yaml

from medpartd.errors import MedpartdError
from medpartd.files import write_text
from medpartd.suites.user_file import Location, M, read_text, validated

MAX_DEPTH = 32
MAX_VALUES = 500_000
_CHARACTERS_PER_VALUE = 100  # a long text counts as several values

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_NO_BREAK_SPACE = re.compile(r"[ -]*(\w+:)?\xa0")  # in the indent, or after a field's name
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_LINE_END = re.compile(r"\r\n?|\n")
_BOM = "\ufeff"
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def _json_as_yaml(text: str, path: Path) -> str:
    """Read as YAML, JSON gets line numbers too. Only its escaped surrogate pairs need rewriting."""

    def rewritten(string: re.Match[str]) -> str:
        return json.dumps(json.loads(string[0]), ensure_ascii=False).encode(errors="replace").decode()

    try:
        json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        message = f"not valid JSON ({getattr(error, 'msg', 'nested too deeply')})"
        raise MedpartdError(message, file=path, line=getattr(error, "lineno", None)) from None
    return _JSON_STRING.sub(rewritten, text)


class YamlFile:
    def __init__(self, path: Path, text: str | None = None) -> None:
        """`text` is read in place of the file's own."""
        self.path = path
        self.text = read_text(path) if text is None else text
        if path.suffix == ".json":
            self.text = _json_as_yaml(self.text, path)
        self.lines = self.text.split("\n")
        self.nodes: dict[Location, yaml.Node] = {}
        self._key_lines: dict[Location, int] = {}
        try:
            self._check_size()
            root = yaml.compose(self.text, yaml.CSafeLoader)
        except yaml.MarkedYAMLError as error:
            self._refuse_syntax(error)
        except yaml.reader.ReaderError as error:
            line = self.text.encode().count(b"\n", 0, error.position) + 1
            raise MedpartdError("a control character is in the text", file=path, line=line) from None
        self.value = self._convert(root, ()) if root else None

    def parse(self, model: type[M], *, list_field: str | None = None) -> M:
        """`list_field` is the field that a file holding a bare list fills."""
        if list_field and (self.value is None or isinstance(self.value, list)):
            self.value = {list_field: self.value or []}
            self.nodes = {(list_field, *at): node for at, node in self.nodes.items()}
            self._key_lines = {(list_field, *at): line for at, line in self._key_lines.items()}
        return validated(model, self.value or {}, self.path, self.line_of)

    def line_of(self, location: Location) -> int:
        found: Location = ()
        for part in location:  # pydantic adds the names of union members, which the file lacks
            if (*found, part) in self.nodes:
                found = (*found, part)
        node = self.nodes.get(found)
        return self._key_lines.get(found, node.start_mark.line + 1 if node else 1)

    def replace(self, start: int, end: int, text: str) -> None:
        """Write `text` over a span of the file, whose line ends and byte-order mark stay as they are."""
        stored = self.path.read_bytes().decode()
        ends = _LINE_END.findall(stored)
        first, last = self.text.count("\n", 0, start), self.text.count("\n", 0, end)
        nearest = ends[min(first, len(ends) - 1)] if ends else "\n"
        ends[first:last] = [nearest] * text.count("\n")
        lines = (self.text[:start] + text + self.text[end:]).split("\n")
        edited = "".join(line + line_end for line, line_end in zip(lines, [*ends, ""], strict=True))
        write_text(self.path.resolve(), _BOM * stored.startswith(_BOM) + edited, durable=True)

    def _check_size(self) -> None:
        """Before composing, which recurses in C, and before expanding any alias."""
        size = 0
        anchored: dict[str | None, int] = {}
        opened: list[tuple[str | None, int]] = []
        for event in yaml.parse(self.text, yaml.CSafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, size))
                size += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, size_before = opened.pop()
                anchored[anchor] = size - size_before
            elif isinstance(event, yaml.ScalarEvent):
                anchored[event.anchor] = 1 + len(event.value) // _CHARACTERS_PER_VALUE
                size += anchored[event.anchor]
            elif isinstance(event, yaml.AliasEvent):
                size += anchored.get(event.anchor, 0)
            self._check_depth(event, len(opened))
            if size > MAX_VALUES:
                self._refuse(
                    event, f"too large with its aliases expanded; the limit is {MAX_VALUES:,} values"
                )

    def _check_depth(self, at: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            self._refuse(at, f"nested more than {MAX_DEPTH} levels deep")

    def _convert(self, node: yaml.Node, location: Location, depth: int = 0) -> Any:
        self._check_depth(node, depth)
        self.nodes[location] = node
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, location)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*location, at), depth + 1) for at, item in enumerate(node.value)]
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._refuse(key, "a field's name must be text")
            if key.tag == _MERGE:
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(base, yaml.MappingNode):
                        self._refuse(key, "`<<` must name a mapping")
                    inherited = self._convert(base, (*location, "<<"), depth + 1) | inherited
            elif key.value in own:
                self._refuse(key, f"`{key.value}` is given twice; is a `- ` missing before an entry?")
            else:
                self._key_lines[(*location, key.value)] = key.start_mark.line + 1
                own[key.value] = self._convert(value, (*location, key.value), depth + 1)
        return inherited | own

    def _scalar(self, node: yaml.ScalarNode, location: Location) -> str | None:
        start, end = node.start_mark, node.end_mark
        rest_of_line = self.lines[end.line][end.column :] if end.line < len(self.lines) else ""
        if not node.style and re.match(r"\s+#\d", rest_of_line):
            self._refuse(node, "YAML drops everything from ` #` on; put this text in quotes")
        holds_sql = any(str(part).endswith("sql") for part in location[-2:])
        if holds_sql and node.style != "|" and "\n" not in node.value.strip():
            joined = self.lines[start.line : end.line + bool(end.column)]
            if any("--" in _QUOTED.sub("", line) for line in [line for line in joined if line.strip()][:-1]):
                self._refuse(node, "YAML joins these lines, so `--` hides the rest; start the SQL with `|`")
        return None if node.tag == _NULL else str(node.value)

    def _refuse(self, at: Any, message: str) -> NoReturn:
        raise MedpartdError(message, file=self.path, line=at.start_mark.line + 1)

    def _refuse_syntax(self, error: yaml.MarkedYAMLError) -> NoReturn:
        line = error.problem_mark.line if error.problem_mark else 0
        advice = "check the indent, and quote text that holds a colon or starts with a quote or bracket"
        if line < len(self.lines) and re.match(r" *\t", self.lines[line]):
            advice = "indent with spaces, not tabs"
        elif pasted := [at for at, text in enumerate(self.lines[: line + 1]) if _NO_BREAK_SPACE.match(text)]:
            line, advice = pasted[-1], "this line has a no-break space, as pasted text may; type a plain one"
        message = f"not valid YAML ({' '.join(filter(None, (error.context, error.problem)))}); {advice}"
        raise MedpartdError(message, file=self.path, line=line + 1) from None

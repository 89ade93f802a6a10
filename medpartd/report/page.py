"""A self-contained HTML page: its style and script are inline, and its policy allows nothing else."""

import base64
import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from medpartd.files import file_name
from medpartd.phrases import counted
from medpartd.report import cells, side_by_side, wording
from medpartd.report.highlight import highlight, with_code
from medpartd.runs.statistics import interval

TEMPLATES = Path(__file__).with_name("templates")


class _CompiledTemplates(FileSystemBytecodeCache):
    """In a private temporary folder. Compiling the report's templates would add 0.15 s to every run."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def environment() -> Environment:
    made = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    with suppress(OSError, RuntimeError):  # where there is no safe folder
        made.bytecode_cache = _CompiledTemplates(pattern="medpartd-%s.jinja")
    made.globals.update(
        say=wording, side_by_side=side_by_side, counted=counted, cells=cells, interval=interval
    )
    made.filters.update(
        highlight=highlight, with_code=with_code, anchor=lambda name: f"question-{file_name(name)}"
    )
    return made


def _inline(*names: str) -> tuple[Markup, str]:
    """The files' text, and the policy source that allows exactly it."""
    text = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)
    return Markup(text), f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def render(name: str, *, scripted: bool = False, styles: tuple[str, ...] = (), **context: object) -> str:
    """`name`.html.j2 with `styles`, `name`.css and, if scripted, `name`.js."""
    style, style_source = _inline("page.css", *styles, f"{name}.css")
    script, script_source = _inline(f"{name}.js") if scripted else (Markup(), "'none'")
    policy = (
        f"default-src 'none'; style-src {style_source}; script-src {script_source}; "
        "base-uri 'none'; form-action 'none'"
    )
    template = environment().get_template(f"{name}.html.j2")
    return template.render(context, style=style, script=script, policy=policy)

"""The assistants that medpartd.toml names."""

from medpartd.assistants.command import Command
from medpartd.assistants.function import Function, imported
from medpartd.assistants.prices import price_of
from medpartd.assistants.protocol import Assistant, AssistantInfo
from medpartd.assistants.providers import make_provider
from medpartd.assistants.service import Service
from medpartd.assistants.tool_loop import ToolLoop
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.project import Project
from medpartd.settings import AssistantSettings, Settings
from medpartd.suites.instructions import InstructionFiles
from medpartd.suites.user_file import suggestion

_DECIDES_ANSWERS = {"provider", "base_url", "max_output_tokens", "options"}


def named_settings(name: str, project: Project) -> AssistantSettings:
    known = project.settings.assistants
    if name not in known:
        hint = suggestion(name, list(known)) or (
            f"; it has {', '.join(known)}" if known else f"; add it as [assistants.{name}]"
        )
        raise MedpartdError(f"no assistant is named `{name}`{hint}", file=project.root / "medpartd.toml")
    return known[name]


def named(name: str, project: Project) -> Assistant:
    """Its runs are a series of their own, whatever is changed under the name."""
    settings = named_settings(name, project)
    try:
        assistant = _make(settings, project)
        assistant.files = _own_files(settings, project)
    except MedpartdError as error:
        error.message = f"Assistant `{name}`: {error.message}"
        raise
    own, assistant.concurrency = assistant.info, settings.concurrency
    assistant.info = own.model_copy(
        update={
            "name": name,
            "description": f"{name}: {own.description}",
            "series": f"assistant {name}",
            "version": digest(own.name, own.version),
            "chosen_by": {"assistant": name},
        }
    )
    return assistant


def built_in(settings: Settings, own: AssistantSettings) -> ToolLoop:
    name = own.model or settings.model
    effort = own.effort or (None if own.model else settings.effort)  # another model may refuse the setting's
    provider = make_provider(own.model_copy(update={"model": name, "effort": effort}))
    details = [f"{effort} effort" if effort else "", "" if own.provider == "anthropic" else own.provider]
    served_by = own.model_dump(include=_DECIDES_ANSWERS, exclude_defaults=True)
    info = AssistantInfo(
        name=name,
        kind="model",
        description=f"{name} ({', '.join(filter(None, details))})" if any(details) else name,
        series="model",
        version=digest(effort, served_by) if served_by else effort or "",
        model=name,
        may_change_unseen=own.base_url is not None,
    )
    return ToolLoop(info, provider, price_of(provider, settings))


def _make(own: AssistantSettings, project: Project) -> Assistant:
    if own.python is not None:
        return Function(imported(own.python, project.root), hashes_module=True)
    if own.command is not None:
        return Command(own.command, project.root)
    if own.url is not None:
        return Service(own)
    return built_in(project.settings, own)


def _own_files(own: AssistantSettings, project: Project) -> InstructionFiles:
    files = InstructionFiles.of(own, project.root)
    for part, file in files.named.items():
        if not file.is_file():
            raise MedpartdError(f"its `{part}` file {file} does not exist")
    return files

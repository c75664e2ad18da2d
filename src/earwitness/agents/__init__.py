"""The agents that a moment can be replayed against."""

from pathlib import Path

from earwitness.agents.definitions import Definition
from earwitness.agents.stepping import Stepped
from earwitness.core.agent import Agent, AgentSettings


def agent_for(settings: AgentSettings, folder: Path) -> Agent | None:
    """None if it is a recogniser alone. Files and modules are looked for in `folder`."""
    from earwitness.agents import chat, frameworks, hosted, own, retell

    if settings.kind is None:
        return None
    if settings.kind == "retell":
        return retell.Retell(settings)
    definition = Definition.from_files(settings, folder)
    if settings.use:
        return Stepped(
            own.Function(settings.use, folder, settings.timeout_s), definition, settings.version
        )
    if settings.url:
        return Stepped(own.Endpoint(settings), definition, settings.version)
    if settings.livekit or settings.pipecat:
        framework = frameworks.framework_of(settings, folder)
        definition = definition.over(framework.definition())
        if not settings.base_url:
            return Stepped(framework, definition, settings.version)
    elif settings.vapi or settings.elevenlabs:
        read, settings = hosted.assistant(settings, folder)
        definition = definition.over(read)
    return Stepped(chat.Chat(settings), definition, settings.version)

"""What the config needs to know about coding agents: their providers, defaults and supported keys."""

from typing import Any, NamedTuple, Self

from pydantic import Field, model_validator

from auditor.config.values import Text, VariableName, WebUrl
from auditor.record import Record
from auditor.redaction import names_a_credential

OWN_MCP_SERVER = "docs"
NO_PROVIDER = "none"
"""For a command that reaches a model by itself, or has none."""
_MAX_STEPS = 50
"""Coding agents mostly make one tool call per turn, while our own agent is told to make several."""


class Provider(NamedTuple):
    url: str
    key_variable: str
    model: str
    compatible_path: str = ""
    """What leads from `url` to where it speaks OpenAI's protocol."""


PROVIDERS = {
    "anthropic": Provider("https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-5-5", "/v1"),
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-6.1-sol"),
    "google": Provider(
        "https://generativelanguage.googleapis.com", "GEMINI_API_KEY", "gemini-3.8-flash", "/v1beta/openai"
    ),
}


class Abilities(NamedTuple):
    providers: tuple[str, ...]
    """The providers that it can use. The first is the default."""
    keys: tuple[str, ...]


_FOR_EVERY_AGENT = ("mcp_servers", "agents_md", "skills", "reader_version")
CODING_KEYS = (*_FOR_EVERY_AGENT, "plugins", "reader_command")
CODING_READERS = {
    "claude-code": Abilities(("anthropic",), (*_FOR_EVERY_AGENT, "plugins")),
    "codex": Abilities(("openai",), _FOR_EVERY_AGENT),
    "gemini-cli": Abilities(("google",), (*_FOR_EVERY_AGENT, "plugins")),
    "opencode": Abilities(tuple(PROVIDERS), _FOR_EVERY_AGENT),
    "command": Abilities((NO_PROVIDER, *PROVIDERS), ("mcp_servers", "agents_md", "reader_command")),
}


class McpServer(Record):
    """An MCP server: a program that runs in the sandbox, or an address that the sandbox may reach."""

    command: Text | None = None
    args: tuple[str, ...] = ()
    env: dict[VariableName, str] = Field(default_factory=dict)
    url: WebUrl | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url) or (self.url and (self.args or self.env)):
            raise ValueError("give either `command`, with any `args` and `env`, or `url`")
        for name in filter(names_a_credential, self.env):
            raise ValueError(f"{name} looks like a credential; name it in `secrets`, which the server is given too")
        return self


def with_reader_defaults(keys: dict[str, Any]) -> dict[str, Any]:
    """Returns `[runtime]` with a coding agent's own defaults filled in. Other readers' keys are unchanged."""
    if not (abilities := CODING_READERS.get(_word(keys.get("reader")))):
        return keys
    is_compatible_server = keys.get("model_base_url") and "openai" in abilities.providers
    provider = _word(keys.get("inference_provider")) or ("openai" if is_compatible_server else abilities.providers[0])
    model = PROVIDERS[provider].model if provider in PROVIDERS else "unknown"
    return {"inference_provider": provider, "model_id": model, "max_steps": _MAX_STEPS} | keys


def refusal(reader: object, key: str) -> str:
    """Returns why this reader cannot use this key of `[runtime]`, or "" if it can."""
    able = [name for name, abilities in CODING_READERS.items() if key in abilities.keys]
    if not able or _word(reader) in able:
        return ""
    return f'reader = "{_word(reader)}" cannot use {key}, which is for {", ".join(able)}'


def fitted_to(reader: object, keys: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Drops the `[runtime]` keys that one reader of a matrix cannot use. Also returns why it then cannot run, or ""."""
    unusable = {key: why for key in keys if (why := refusal(reader, key))}
    # The literal reader needs none of an agent's keys, and only the `command` reader needs `reader_command`.
    missed = [why for key, why in unusable.items() if key != "reader_command" and _word(reader) != "literal"]
    return {key: value for key, value in keys.items() if key not in unusable}, next(iter(missed), "")


def _word(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) else ""

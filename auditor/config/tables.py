"""The keys of an audit's TOML file, with their defaults."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from auditor.config.assertions import Assertions
from auditor.config.plan_entry import PlanEntry
from auditor.config.readers import (
    CODING_KEYS,
    CODING_READERS,
    NO_PROVIDER,
    OWN_MCP_SERVER,
    McpServer,
    refusal,
    with_reader_defaults,
)
from auditor.config.reference import Level, Reference
from auditor.config.service_spec import ServiceSpecs
from auditor.config.validation_commands import ShortCheck, Validation
from auditor.config.values import (
    AnyCase,
    DocsLocation,
    HostName,
    Origin,
    Secret,
    SecureUrl,
    Text,
    VariableName,
    WebUrl,
    is_url,
    origin_of,
    split_secret,
)
from auditor.record import Record
from auditor.redaction import STANDS_FOR_A_SECRET, may_be_a_real_key, names_a_credential

ReaderName = Literal["agent", "literal", "claude-code", "codex", "gemini-cli", "opencode", "command"]
Persona = Literal["new_developer", "experienced_developer", "coding_agent"]
BackendName = Literal["auto", "docker", "bubblewrap", "hf"]
Network = Literal["public", "packages", "none"]
Seconds = Annotated[float, Field(gt=0, le=86_400, strict=True)]

FOLLOW_THE_PAGE = (
    "Follow the docs from their start, as a new user would, until their main example works. "
    "Then try their other examples, unless these need an account or an outside service."
)


class Target(Record):
    name: Text
    docs_url: DocsLocation
    """An HTTPS page, a localhost preview, or a file or folder relative to this TOML. `#section` narrows it."""
    repository_url: SecureUrl | None = None
    """Cloned to /workspace/repo."""
    repository_ref: Annotated[Text, Field(pattern=r"^\w[\w./+@-]*$")] | None = None
    """A branch, tag or commit."""
    task: str = ""
    success_criteria: tuple[Text, ...] = ()
    """What it means for the task to be done. The reader sees these."""
    validation_commands: tuple[Validation, ...] = ()
    """For each criterion, a shell command that passes on exit 0, or a short check. The reader never sees these."""
    allowed_web_origins: tuple[Origin, ...] = ()
    """Sites that the reader may read, besides the origin of docs_url."""
    plan: Text | None = None
    """A plan file, relative to this TOML. Its entries come before `blocks`."""
    blocks: tuple[PlanEntry, ...] = ()
    """Entries of a plan, written in place."""
    then_pages: tuple[Text, ...] = ()
    """Further pages to follow after `docs_url`, in order, each as a link from it."""
    in_order: bool = Field(False, strict=True)
    """Follow a folder's pages in the order of its navigation, or a single page and then its "next" links."""
    exclude: tuple[Text, ...] = ()
    """With `in_order`: pages or subfolders to leave out, by the end of their paths. `*` stands for anything."""
    start_page: Text | None = None
    """For a folder: the page to start at, by the name that reports give it. Default: its index."""
    level: Annotated[Level, AnyCase] | None = None
    """How far the task is from what the docs show. A suite's report gives the pass rate of each level."""
    tags: tuple[Annotated[Text, AnyCase], ...] = ()
    """What the task is about. A suite's report gives the pass rate of each tag."""

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        criteria, commands = len(self.success_criteria), len(self.validation_commands)
        if criteria != commands:
            raise ValueError(
                f"success_criteria has {criteria} and validation_commands has {commands}; "
                "they are paired by position, so give one command for each criterion"
            )
        if self.repository_ref and not self.repository_url:
            raise ValueError("repository_ref needs a repository_url")
        if self.exclude and not self.in_order:
            raise ValueError("exclude needs in_order = true")
        if self.start_page and (self.in_order or is_url(self.docs_url)):
            raise ValueError("start_page needs a folder as docs_url, and cannot go with in_order")
        return self

    @property
    def short_checks(self) -> list[ShortCheck]:
        return [check for check in self.validation_commands if isinstance(check, ShortCheck)]

    @property
    def origins(self) -> frozenset[str]:
        own = [origin_of(self.docs_url)] if is_url(self.docs_url) else []
        return frozenset([*own, *self.allowed_web_origins])


class Runtime(Record):
    reader: Annotated[ReaderName, AnyCase] = "agent"
    """Who follows the docs."""
    reader_command: Text | None = None
    """For `reader = "command"`: any shell command. It finds the task in $AUDIT_PROMPT."""
    reader_version: Annotated[Text, Field(pattern=r"^\d+\.\d+\.\d+(-[\w.-]+)?$")] | None = None
    """An exact version of a coding agent's npm package, in place of the one that we test with."""
    model_id: Text = "openai/gpt-oss-120b"
    """The model to use. For a coding agent, the default is one of its provider's models."""
    inference_provider: Annotated[Text, AnyCase] = "cerebras"
    """Who serves the model. For a coding agent: anthropic, openai or google, which also selects the API."""
    model_base_url: WebUrl | None = None
    """Any OpenAI-compatible server, in place of Inference Providers; or a stand-in for a coding agent's provider."""
    model_api_key_env: VariableName | None = None
    """The variable that holds that server's key, if it needs one."""
    model_timeout_seconds: Seconds = 120
    input_usd_per_million: float | None = Field(None, ge=0, strict=True)
    """The model's price, where the provider does not publish one."""
    output_usd_per_million: float | None = Field(None, ge=0, strict=True)
    agent_persona: Annotated[Persona, AnyCase] = "new_developer"
    no_docs: bool = Field(False, strict=True)
    """The reader gets the task alone, which shows whether it needs the docs at all."""
    max_steps: int = Field(40, ge=1, le=500, strict=True)
    """The most turns that the model may take. A coding agent's default is 50."""
    max_cost_usd: float = Field(1, gt=0, strict=True)
    """The reader is stopped at this cost. Where prices are unknown, a token limit applies instead."""
    max_run_seconds: Seconds = 1800
    command_timeout_seconds: Seconds = 300
    sandbox_backend: Annotated[BackendName, AnyCase] = "auto"
    """`auto` is Docker where an engine answers, else bubblewrap."""
    docker_image: Text | None = None
    """Default: $READINESS_AUDIT_IMAGE, else the official Python or Node image, by what the page uses."""
    hf_sandbox_flavor: Annotated[Text, AnyCase] = "cpu-basic"
    setup_commands: tuple[Text, ...] = ()
    """Commands to run before the reader starts, in every sandbox."""
    env: dict[VariableName, str] = Field(default_factory=dict)
    secrets: tuple[Secret, ...] = ()
    """Your variables, redacted everywhere. `NAME` enters the sandbox. `NAME@host` stays out, and goes to that host."""
    replay_with_secrets: bool = False
    """Replays repeat side effects, so with `secrets` nothing is replayed unless this is true."""
    network: Annotated[Network, AnyCase] = "public"
    """What the sandbox may reach. With `secrets` the default is `packages`, and `public` is refused."""
    allowed_hosts: tuple[HostName, ...] = ()
    """Further hosts that the sandbox may reach when `network` is `packages`."""
    template: Text | None = None
    """A folder, relative to this TOML, whose files are copied to /workspace/repo in every sandbox."""
    checkout: Text | None = None
    """A folder, relative to this TOML, whose build is installed wherever the docs install its package by name."""

    services: ServiceSpecs = ()
    """Servers that every sandbox finds on its localhost."""

    agents_md: Text | None = None
    """A file of instructions for a coding agent. It is saved under the name that the agent looks for."""
    skills: tuple[Text, ...] = ()
    """Folders that each hold a SKILL.md."""
    plugins: tuple[Text, ...] = ()
    """Folders that each hold a Claude Code plugin or a Gemini CLI extension."""
    mcp_servers: dict[Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$")], McpServer] = Field(default_factory=dict)
    """MCP servers to offer a coding agent, besides our docs server."""

    @model_validator(mode="before")
    @classmethod
    def _readers_have_their_own_defaults(cls, keys: Any) -> Any:
        return with_reader_defaults(keys) if isinstance(keys, dict) else keys

    @model_validator(mode="before")
    @classmethod
    def _secrets_narrow_the_network(cls, keys: Any) -> Any:
        return {"network": "packages", **keys} if isinstance(keys, dict) and keys.get("secrets") else keys

    @field_validator("env")
    @classmethod
    def _holds_no_credential(cls, env: dict[str, str]) -> dict[str, str]:
        for name in (name for name, value in env.items() if may_be_a_real_key(name, value)):
            raise ValueError(
                f'{name} looks like a credential; export it and name it in secrets = ["{name}"], '
                'or give it a value with "dummy" in it'
            )
        return env

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.secrets and self.network == "public":
            raise ValueError('secrets rule out network = "public"; use "packages" and list hosts in allowed_hosts')
        if self.allowed_hosts and self.network == "none":
            raise ValueError('allowed_hosts has no effect with network = "none"; use "packages"')
        if self.model_api_key_env and not (self.model_base_url or self.has_proxy):
            raise ValueError("model_api_key_env needs a model_base_url")
        if self.model_api_key_env == "HF_TOKEN":
            raise ValueError("model_api_key_env cannot be HF_TOKEN, which never goes to another server")
        if (self.input_usd_per_million is None) != (self.output_usd_per_million is None):
            raise ValueError("give both input_usd_per_million and output_usd_per_million")
        return self

    @model_validator(mode="after")
    def _bound_secrets_have_a_gate(self) -> Self:
        for name in self.bound_secrets:
            if name in self.secrets:
                raise ValueError(f"the secret {name} is bound to a host, and is also passed in whole; keep one")
            if self.network == "none":
                raise ValueError(f'the secret {name} is bound to a host, which network = "none" cannot reach')
            if self.sandbox_backend == "hf":
                raise ValueError(
                    f"the secret {name} is bound to a host, and the hf sandbox has no gate to keep it outside; "
                    "use docker or bubblewrap"
                )
        return self

    @model_validator(mode="after")
    def _reader_honours_every_key(self) -> Self:
        abilities = CODING_READERS.get(self.reader)
        for key in CODING_KEYS:
            if getattr(self, key) and (why := refusal(self.reader, key)):
                raise ValueError(why)
        if abilities and self.inference_provider not in abilities.providers:
            raise ValueError(f'reader = "{self.reader}" takes inference_provider {" or ".join(abilities.providers)}')
        if abilities and self.inference_provider == NO_PROVIDER and self.model_base_url:
            raise ValueError("model_base_url needs an inference_provider, whose protocol it speaks")
        if self.reader == "command" and not self.reader_command:
            raise ValueError('reader = "command" needs a reader_command')
        if OWN_MCP_SERVER in self.mcp_servers:
            raise ValueError(f"mcp_servers.{OWN_MCP_SERVER} is the name of the audit's own server; choose another")
        return self

    @property
    def keys(self) -> dict[str, str]:
        """What stands in a plan for each key. A secret's value is put in only on the way into the sandbox."""
        dummies = {name: value for name, value in self.env.items() if names_a_credential(name)}
        return dummies | {name: STANDS_FOR_A_SECRET + name for name in self.secret_names}

    @property
    def secret_names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in map(split_secret, self.secrets)))

    @property
    def bound_secrets(self) -> dict[str, list[tuple[str, int]]]:
        """The hosts and ports of each secret that is written `NAME@host`."""
        bound: dict[str, list[tuple[str, int]]] = {}
        for name, endpoints in (split_secret(secret) for secret in self.secrets if "@" in secret):
            bound.setdefault(name, []).extend(endpoints)
        return bound

    @property
    def bound_endpoints(self) -> list[tuple[str, int]]:
        return list(dict.fromkeys(endpoint for endpoints in self.bound_secrets.values() for endpoint in endpoints))

    @property
    def has_proxy(self) -> bool:
        """True if the reader is a program in the sandbox, which reaches its model through our proxy."""
        return self.reader in CODING_READERS and self.inference_provider != NO_PROVIDER

    @property
    def has_agent(self) -> bool:
        """True for every reader but the literal one."""
        return self.reader != "literal"


class Audit(Record):
    target: Target
    runtime: Runtime = Field(default_factory=Runtime)
    assertions: Assertions = Field(default_factory=Assertions)
    reference: Reference | None = None

    @model_validator(mode="after")
    def _repository_is_in_reach(self) -> Self:
        host, runtime = urlsplit(self.target.repository_url or "").hostname, self.runtime
        if host and runtime.network == "none":
            raise ValueError('target.repository_url cannot be cloned with network = "none"; use "packages"')
        # A Git host also accepts uploads, so with secrets the author must allow it explicitly.
        if host and runtime.secrets and host not in runtime.allowed_hosts:
            raise ValueError(f'with secrets, target.repository_url needs allowed_hosts = ["{host}"]')
        return self

    @property
    def allowed_hosts(self) -> tuple[str, ...]:
        """The runtime's allowed hosts, plus the repository's host."""
        host = urlsplit(self.target.repository_url or "").hostname
        return tuple(dict.fromkeys([*self.runtime.allowed_hosts, *filter(None, [host])]))

    @property
    def is_check(self) -> bool:
        """True if the audit has a page but no task, and so no score."""
        return not self.target.validation_commands and not self.is_judged_by_replay

    @property
    def is_judged_by_replay(self) -> bool:
        """True if an agent has only to follow the page, so that a replay of its plan stands in for checks."""
        return self.runtime.has_agent and self.target.task == FOLLOW_THE_PAGE and not self.target.validation_commands

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()

    @property
    def max_total_seconds(self) -> float:
        """The longest that a whole run may take: `max_run_seconds`, plus the turn under way and the checks."""
        runtime, commands = self.runtime, 2 + len(self.target.validation_commands)
        return runtime.max_run_seconds + runtime.model_timeout_seconds + commands * runtime.command_timeout_seconds

    def docs_path(self, base: Path) -> Path | None:
        """Returns the path of local docs, given the TOML file's folder. None for a URL."""
        if is_url(self.target.docs_url):
            return None
        whole = base / Path(self.target.docs_url).expanduser()
        return whole if whole.exists() else whole.with_name(whole.name.partition("#")[0] or whole.name)

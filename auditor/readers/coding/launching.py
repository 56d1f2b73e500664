"""Puts an agent's settings, its prompt and the script that starts it in the sandbox."""

import json
import shlex
from contextlib import suppress

from auditor.config import Runtime
from auditor.config.additions import Additions, File, Files, packed
from auditor.config.readers import PROVIDERS
from auditor.errors import FileError, SetupError
from auditor.models.proxy import PLACEHOLDER_KEY
from auditor.readers.coding.description import HOME, Agent, Setting, standard_servers
from auditor.readers.coding.services import Services
from auditor.sandbox.contract import REPOSITORY
from auditor.workspace import Workspace

START = f"bash {HOME}/start"

_ADDRESS_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "google": "GOOGLE_GEMINI_BASE_URL",
}
# Each shell that the agent starts reads BASH_ENV, which undoes the agent's variables. Else a quickstart for a
# provider's own SDK would find our proxy in place of the provider.
_START_AGENT = """
for name in BASH_ENV {names}; do declare -p $name 2>/dev/null || echo "unset $name"; done >{home}/undo
export BASH_ENV={home}/undo {variables}
exec {program} {arguments} <{home}/prompt > >(exec cat >/dev/tcp/127.0.0.1/{port})
"""
_START_COMMAND = """
export AUDIT_PROMPT="$(<{home}/prompt)" {variables}
exec bash -c {command}
"""


def prepare(
    agent: Agent | None, runtime: Runtime, additions: Additions, services: Services, prompt: str, workspace: Workspace
) -> None:
    kind = agent or Agent
    setting = Setting(
        runtime=runtime,
        model_url=services.model_url,
        servers=services.mcp_servers,
        plugins=[f"{HOME}/{kind.plugins_folder}/{name}" for name in additions.plugins],
        variables=(workspace.look("compgen -e") or "").split(),
    )
    files = _agent_files(agent, setting, additions, services.stream_port) if agent else _command_files(setting)
    archive = packed({**files, "prompt": File(prompt.encode(errors="replace"))})
    if workspace.look(f"mkdir -p {HOME} && tar -xm -C {HOME}", stdin=archive) is None:
        raise SetupError("the reader's settings could not be copied into the sandbox")
    if additions.agents_md:
        _add_instructions(additions.agents_md, kind.instructions_file, workspace)


def _agent_files(agent: Agent, setting: Setting, additions: Additions, stream_port: int) -> Files:
    launch = agent.launch(setting)
    script = _START_AGENT.format(
        home=HOME,
        names=" ".join(launch.env),
        variables=_assignments(launch.env),
        program=agent.program,
        arguments=shlex.join(launch.arguments),
        port=stream_port,
    )
    files = {
        path: File(text.encode(), text.startswith("#!")) for path, text in {**launch.files, "start": script}.items()
    }
    for parent, folders in ((agent.skills_folder, additions.skills), (agent.plugins_folder, additions.plugins)):
        files |= {f"{parent}/{name}/{path}": file for name in folders for path, file in folders[name].items()}
    return files


def _command_files(setting: Setting) -> Files:
    runtime = setting.runtime
    env = {"AUDIT_MCP_CONFIG": f"{HOME}/mcp.json"}
    if runtime.has_proxy:
        provider = runtime.inference_provider
        url = setting.model_url + ("/v1" if provider == "openai" else "")
        env |= {_ADDRESS_VARIABLES[provider]: url, PROVIDERS[provider].key_variable: PLACEHOLDER_KEY}
        env |= {"AUDIT_MODEL": runtime.model_id, "AUDIT_MODEL_URL": url}
    command = shlex.quote(runtime.reader_command or "")
    script = _START_COMMAND.format(home=HOME, variables=_assignments(env), command=command)
    servers = json.dumps({"mcpServers": standard_servers(setting.servers)})
    return {"start": File(script.encode()), "mcp.json": File(servers.encode())}


def _add_instructions(text: str, file_name: str, workspace: Workspace) -> None:
    """Writes the agent's instructions file, after any text that the repository already has in it."""
    path = f"{REPOSITORY}/{file_name}"
    with suppress(FileError):
        text = f"{workspace.read(path)}\n\n{text}"
    workspace.write(path, text, actor="setup")


def _assignments(env: dict[str, str]) -> str:
    return shlex.join(f"{name}={value}" for name, value in env.items())

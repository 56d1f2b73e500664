"""OpenAI's Codex CLI."""

import re
import shlex
from collections.abc import Iterator

import tomli_w

from auditor.models.proxy.dialect import Json, text_of
from auditor.readers.coding.activities import Activity, Began, Complained, Ran, Refused, Used, Wrote
from auditor.readers.coding.description import HOME, Agent, Launch, Setting
from auditor.readers.coding.installs import MODULES

# Sub-agents' commands are missing from the event stream. The other features phone home, or run at the provider.
_FEATURES_OFF = """
    multi_agent apps plugins image_generation browser_use computer_use api_key_model_discovery
    enable_request_compression unbounded_connection_retries mcp_lazy_stdio_startup
"""
_FAILED = re.compile(
    r"""
    \A (Script\ failed | unsupported\ | apply_patch\ verification\ failed)
    | ^ (Process\ exited\ with\ code | Exit\ code:)\ [1-9]
    | "exit_code":[1-9]  # A command that a script ran.
    """,
    re.MULTILINE | re.VERBOSE,
)


class Codex(Agent):
    package = "@openai/codex"
    version = "0.177.4"
    program = f"{MODULES}/@openai/codex-linux-*/vendor/*/bin/codex"  # Its launcher would need a Node.

    def launch(self, setting: Setting) -> Launch:
        provider = {"name": "audit", "base_url": f"{setting.model_url}/v1", "stream_max_retries": 2}
        servers = {
            name: server.model_dump(exclude_defaults=True) | ({} if server.url else {"env_vars": setting.variables})
            for name, server in setting.servers.items()
        }
        config = {
            "model": setting.runtime.model_id,
            "model_provider": "audit",
            "model_providers": {"audit": provider},
            "mcp_servers": {
                name: {**server, "required": True, "startup_timeout_sec": 120} for name, server in servers.items()
            },
            "web_search": "disabled",
            "allow_login_shell": False,  # A login would reset the PATH.
            "shell_environment_policy": {"inherit": "all", "ignore_default_excludes": True},
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "agents": {"enabled": False},
            "features": dict.fromkeys(_FEATURES_OFF.split(), False),
        }
        arguments = ["exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", "-"]
        return Launch(arguments, {"CODEX_HOME": HOME}, {"config.toml": tomli_w.dumps(config)})

    def read(self, event: Json) -> Iterator[Activity]:
        item = event.get("item", {})
        match event["type"], item.get("type"):
            case "error", _:
                yield Complained(event["message"])
            case "turn.failed", _:
                yield Complained(event["error"]["message"])
            case "item.started", "command_execution":
                yield Began(_unwrapped(item["command"]))
            case "item.completed", "command_execution" if item["status"] == "declined":
                yield Refused(_unwrapped(item["command"]))
            case "item.completed", "command_execution":
                lives_on = item["status"] == "in_progress"  # A turn's end completes every item.
                yield Ran(
                    _unwrapped(item["command"]), item["exit_code"], item["aggregated_output"], background=lives_on
                )
            case "item.completed", "file_change" if item["status"] == "completed":
                yield from (Wrote(change["path"]) for change in item["changes"] if change["kind"] != "delete")
            case "item.completed", "mcp_tool_call":
                result = text_of(item["result"]["content"]) if item.get("result") else item["error"]["message"]
                tool = f"mcp__{item['server']}.{item['tool']}"
                yield Used(tool, item["arguments"] or {}, item["status"] == "completed", result)

    def shows_failure(self, result: str) -> bool:
        return bool(_FAILED.search(result))


def _unwrapped(command: str) -> str:
    """Returns the command that the model asked for, without Codex's `bash -c '...'` around it."""
    words = shlex.split(command)
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command

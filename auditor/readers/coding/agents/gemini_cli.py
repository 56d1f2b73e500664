"""Google's Gemini CLI."""

import json
import re
from collections.abc import Iterator

from auditor.models.proxy import PLACEHOLDER_KEY
from auditor.models.proxy.dialect import Call, Json, Result
from auditor.readers.coding.activities import Activity, Began, Complained, Ran, Refused, Wrote
from auditor.readers.coding.description import HOME, Agent, Launch, Setting, standard_servers
from auditor.readers.coding.installs import MODULES

_SHELL = "run_shell_command"
_ENDED = re.compile(
    r"""
    (\nExit\ Code:\ (?P<code>\d+))?  # Left out when it is 0.
    (\nSignal:\ (?P<signal>\d+))?
    (\nBackground\ PIDs:.*)?
    \nProcess\ Group\ PGID:\ \d+$
    """,
    re.VERBOSE | re.MULTILINE,
)
_BEFORE_OUTPUT = re.compile(r"\A(Output too large\. .*\n)?Output: (\(empty\)\Z)?")


class GeminiCli(Agent):
    package = "@google/gemini-cli"
    version = "0.72.0"
    runtime_packages = ("node@22.24.0",)
    program = f"{MODULES}/node/bin/node {MODULES}/.bin/gemini"
    instructions_file = "GEMINI.md"
    skills_folder = ".gemini/skills"
    plugins_folder = ".gemini/extensions"

    def launch(self, setting: Setting) -> Launch:
        servers = standard_servers(setting.servers)
        # Gemini CLI otherwise withholds secrets from MCP servers.
        for server in (server for server in servers.values() if "command" in server):
            server["env"] = {name: f"${name}" for name in setting.runtime.secret_names} | server.get("env", {})
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "experimental": {"enableAgents": False},  # Their commands are missing from the event stream.
            "tools": {
                "exclude": ["google_web_search", "web_fetch"],
                "useRipgrep": False,
                "shell": {"inactivityTimeout": setting.runtime.command_timeout_seconds},
            },
            "mcpServers": servers,
        }
        env = {
            "GEMINI_CLI_HOME": HOME,
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GOOGLE_GEMINI_BASE_URL": setting.model_url,
            "GEMINI_API_KEY": PLACEHOLDER_KEY,
        }
        arguments = ["--yolo", "--skip-trust", "--output-format=stream-json", f"--model={setting.runtime.model_id}"]
        return Launch(arguments, env, {".gemini/settings.json": json.dumps(settings)})

    def read(self, event: Json) -> Iterator[Activity]:
        if event["type"] == "tool_use" and event["tool_name"] == _SHELL and "command" in event["parameters"]:
            yield Began(event["parameters"]["command"])
        elif event["type"] == "error" and event["severity"] == "error":
            yield Complained(event["message"])
        elif event["type"] == "result" and "error" in event:
            yield Complained(event["error"]["message"])

    def read_result(self, call: Call, result: Result) -> Iterator[Activity]:
        """Reads commands and files from the model's tool results, since the event stream has no exit codes."""
        if call.tool in ("write_file", "replace") and result.ok:
            yield Wrote(call.arguments["file_path"], call.arguments.get("content"))
        elif call.tool == _SHELL:
            yield _outcome(call.arguments.get("command", ""), result)

    def shows_failure(self, result: str) -> bool:
        return bool((ended := _ending(result)) and (ended["code"] or ended["signal"]))


def _ending(text: str) -> re.Match[str] | None:
    """Finds the note on how a command ended. The last match counts, since the command may have printed one too."""
    return next(reversed(list(_ENDED.finditer(text))), None)


def _outcome(command: str, result: Result) -> Ran | Refused:
    text = result.text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if text.startswith("Command was automatically cancelled"):
        return Ran(command, None, text.partition("\n")[2], timed_out=True)
    if ended := _ending(text):
        exit_code = 128 + int(ended["signal"]) if ended["signal"] else int(ended["code"] or 0)
        return Ran(command, exit_code, _BEFORE_OUTPUT.sub("", text[: ended.start()]))
    return Ran(command, None, "", background=True) if result.ok else Refused(command)

"""OpenCode, which speaks to any of the providers."""

import json
import re
from collections.abc import Iterator

from auditor.config.readers import McpServer
from auditor.models.proxy import PLACEHOLDER_KEY
from auditor.models.proxy.dialect import Json
from auditor.readers.coding.activities import Activity, Complained, Ran, Wrote
from auditor.readers.coding.description import HOME, Agent, Launch, Setting
from auditor.readers.coding.installs import MODULES

_SWITCHED_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
# OpenCode otherwise downloads ripgrep and its plugin kit, and a refusal would be blamed on the task.
_IN_PLACE_OF_DOWNLOADS = {
    "cache/opencode/bin/rg": f'#!/bin/sh\nexec {MODULES}/@vscode/ripgrep-linux-*/bin/rg "$@"\n',
    "config/opencode/node_modules/.keep": "",
    "config/opencode/package-lock.json": json.dumps({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}),
}
_OWN_WORDS = re.compile(
    r"\A\(no output\)|\A\.\.\.output truncated\.\.\.\n\n.*\n\n|\n\n<shell_metadata>\n.*\n</shell_metadata>\Z"
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add File|Update File|Move to): (.+)$", re.MULTILINE)


class OpenCode(Agent):
    package = "opencode-ai"
    version = "1.19.5"
    runtime_packages = ("@vscode/ripgrep@1.18.0",)
    program = f"{MODULES}/.bin/opencode"
    skills_folder = "config/opencode/skills"

    def __init__(self) -> None:
        self._failures: list[str] = []

    def launch(self, setting: Setting) -> Launch:
        runtime = setting.runtime
        name = runtime.inference_provider
        options = {
            "baseURL": f"{setting.model_url}/{'v1beta' if name == 'google' else 'v1'}",
            "apiKey": PLACEHOLDER_KEY,
        }
        provider: Json = {"options": options, "models": {runtime.model_id: {}}}
        if name == "openai" and runtime.model_base_url:  # Few other servers speak Responses.
            name, provider["npm"] = "audit", "@ai-sdk/openai-compatible"
        config = {
            "model": f"{name}/{runtime.model_id}",
            "enabled_providers": [name],
            "provider": {name: provider},
            "mcp": {server_name: _server(server) for server_name, server in setting.servers.items()},
            # A task's commands are missing from the event stream.
            "permission": dict.fromkeys(["webfetch", "websearch", "codesearch", "task"], "deny"),
            "share": "disabled",
            "snapshot": False,
        }
        env = {f"XDG_{kind}_HOME": f"{HOME}/{kind.lower()}" for kind in ("CONFIG", "DATA", "CACHE", "STATE")}
        env |= {f"OPENCODE_DISABLE_{part}": "1" for part in _SWITCHED_OFF}
        env["OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"] = f"{runtime.command_timeout_seconds * 1000:.0f}"
        arguments = ["run", "--auto", "--format=json", "--title=audit"]
        return Launch(arguments, env, {"config/opencode/opencode.json": json.dumps(config), **_IN_PLACE_OF_DOWNLOADS})

    def read(self, event: Json) -> Iterator[Activity]:
        if event["type"] == "error":
            yield Complained(json.dumps(event["error"]))
        if event["type"] != "tool_use":
            return
        tool, state = event["part"]["tool"], event["part"]["state"]
        arguments = state["input"]
        if state["status"] == "error" or tool == "invalid":
            self._failures.append(state.get("error") or state["output"])
            if tool == "bash" and "output" in state.get("metadata", {}):  # It started, and a signal ended it.
                yield Ran(arguments["command"], None, state["metadata"]["output"])
        elif tool == "bash":
            if (exit_code := state["metadata"].get("exit")) != 0:
                self._failures.append(state["output"])
            yield Ran(arguments["command"], exit_code, _OWN_WORDS.sub("", state["output"]), timed_out=exit_code is None)
        elif tool in ("write", "edit"):
            yield Wrote(arguments["filePath"], arguments.get("content"))
        elif tool == "apply_patch":
            yield from map(Wrote, _PATCHED_FILE.findall(arguments["patchText"]))

    def shows_failure(self, result: str) -> bool:
        if failed := result in self._failures:
            self._failures.remove(result)
        return failed


def _server(server: McpServer) -> Json:
    if server.url:
        return {"type": "remote", "url": server.url}
    return {"type": "local", "command": [server.command, *server.args], "environment": server.env, "timeout": 120_000}

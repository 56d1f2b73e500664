"""Anthropic's Claude Code."""

import json
import re
from collections.abc import Iterator

from auditor.models.proxy import PLACEHOLDER_KEY
from auditor.models.proxy.dialect import Json, text_of
from auditor.readers.coding.activities import Activity, Began, Complained, Ran, Refused, Wrote
from auditor.readers.coding.description import HOME, Agent, Launch, Setting, standard_servers
from auditor.readers.coding.installs import MODULES

_FAILED = re.compile(r"Exit code (\d+)\n?(.*)", re.DOTALL)
_ENDED = re.compile(r"exit code (\d+)\)?$")


class ClaudeCode(Agent):
    package = "@anthropic-ai/claude-code"
    version = "2.1.358"
    program = f"{MODULES}/.bin/claude"
    instructions_file = "CLAUDE.md"

    def __init__(self) -> None:
        self._calls: dict[str, tuple[str, Json]] = {}
        self._in_background: dict[str, str] = {}
        """The commands in the background, by call id. One that outlasts its timeout is moved there too."""

    def launch(self, setting: Setting) -> Launch:
        arguments = ["--print", "--verbose", "--output-format=stream-json", "--dangerously-skip-permissions"]
        arguments += [f"--model={setting.runtime.model_id}", "--disallowedTools=WebFetch,WebSearch"]
        arguments += [f"--mcp-config={HOME}/mcp.json", *(f"--plugin-dir={folder}" for folder in setting.plugins)]
        timeout = f"{setting.runtime.command_timeout_seconds * 1000:.0f}"
        env = {
            "CLAUDE_CONFIG_DIR": HOME,
            "ANTHROPIC_BASE_URL": setting.model_url,
            "ANTHROPIC_API_KEY": PLACEHOLDER_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "CLAUDE_CODE_MAX_RETRIES": "2",
            "BASH_DEFAULT_TIMEOUT_MS": timeout,
            "BASH_MAX_TIMEOUT_MS": timeout,
        }
        return Launch(arguments, env, {"mcp.json": json.dumps({"mcpServers": standard_servers(setting.servers)})})

    def read(self, event: Json) -> Iterator[Activity]:
        if event["type"] == "result" and event["is_error"]:
            yield Complained(str(event.get("result") or event.get("errors")))
        if event.get("subtype") == "task_notification":
            yield from self._background_outcome(event)
        content = event["message"]["content"] if event["type"] in ("assistant", "user") else ""
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                self._calls[block["id"]] = (block["name"], block["input"])
                if block["name"] == "Bash" and "command" in block["input"]:
                    yield Began(block["input"]["command"])
            elif block["type"] == "tool_result":
                for outcome in _outcome(*self._calls.pop(block["tool_use_id"]), block, event.get("tool_use_result")):
                    if isinstance(outcome, Ran) and outcome.background:
                        self._in_background[block["tool_use_id"]] = outcome.command
                    yield outcome

    def _background_outcome(self, event: Json) -> Iterator[Ran]:
        command = self._in_background.pop(event.get("tool_use_id", ""), None)
        if command and (ended := _ENDED.search(event["summary"])):
            yield Ran(command, int(ended[1]), "", background=True, output_file=event["output_file"])


def _outcome(tool: str, arguments: Json, result: Json, details: object) -> Iterator[Activity]:
    text, ok = text_of(result["content"]), not result.get("is_error")
    details = details if isinstance(details, dict) else {}
    # The text that the model sees may be only a preview, or a stand-in for empty output.
    printed = "\n".join(filter(None, [details["stdout"], details.get("stderr")])) if "stdout" in details else None
    if tool in ("Write", "Edit") and ok:
        yield Wrote(arguments["file_path"], arguments.get("content"))
    elif tool == "Bash" and details.get("backgroundTaskId"):
        yield Ran(arguments["command"], None, printed or "", background=True)
    elif tool == "Bash" and ok:
        # Exit 1 from grep, diff or test is no error to Claude Code, which then only says what it means.
        yield Ran(
            arguments["command"],
            1 if details.get("returnCodeInterpretation") else 0,
            text if printed is None else printed,
        )
    elif tool == "Bash" and (failed := _FAILED.match(text)):
        timed_out = failed[2].startswith("Command timed out")
        yield Ran(arguments["command"], None if timed_out else int(failed[1]), failed[2], timed_out)
    elif tool == "Bash":
        yield Refused(arguments.get("command", ""))

"""Carries out the model's calls. Every call is recorded here, whatever becomes of it."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import JsonValue

from auditor.errors import FileError
from auditor.journey.agent_events import FindingReported, ToolCalled
from auditor.journey.log import Journey
from auditor.models.reply import Call
from auditor.readers.agent import calls
from auditor.readers.agent.calls import Arguments, MalformedCallError
from auditor.readers.agent.sandbox_tools import SandboxTools
from auditor.readers.docs_tools import DocsTools, Outcome

Actions = dict[type[Arguments], Callable[[Any], Outcome]]
"""What carries out each tool's calls."""


class Toolbox:
    """Runs tool calls. A model's mistake comes back as an `Outcome`; a `RunError` passes through and ends the run."""

    def __init__(self, journey: Journey, actions: Actions) -> None:
        self.journey, self.actions = journey, actions

    def use(self, tool: type[Arguments], given: dict[str, JsonValue] | str) -> Outcome:
        try:
            return self.actions[tool](tool.checked(given))
        except (MalformedCallError, FileError) as error:
            return Outcome(False, str(error))


def docs_actions(docs: DocsTools) -> Actions:
    return {
        calls.ReadDocs: lambda call: docs.read_docs(call.url, call.part),
        calls.SearchDocs: lambda call: docs.search_docs(call.query),
    }


def reading_actions(docs: DocsTools, journey: Journey) -> Actions:
    """Returns the tools for docs, with the one that reports their defects."""

    def report(call: calls.ReportFinding) -> Outcome:
        journey.record(FindingReported(**call.model_dump()))
        return Outcome(True, docs.acknowledge_finding(call.quote))

    return docs_actions(docs) | {calls.ReportFinding: report}


def sandbox_actions(sandbox: SandboxTools) -> Actions:
    return {
        calls.ListFiles: sandbox.list_files,
        calls.ReadFile: sandbox.read_file,
        calls.WriteFile: sandbox.write_file,
        calls.RunCommand: sandbox.run_command,
    }


def record_call(journey: Journey, step: int, call: Call, outcome: Outcome) -> dict[str, str]:
    """Records a call and its outcome, and returns the message that answers it."""
    shown = journey.redactor.hide(outcome.text)
    given = call.arguments if isinstance(call.arguments, dict) else {"unparsed": call.arguments}
    arguments = {name: _flat(value) for name, value in given.items()}
    journey.record(ToolCalled(step=step, tool=call.tool, arguments=arguments, ok=outcome.ok, result=shown))
    return {"role": "tool", "tool_call_id": call.id, "content": shown}


def _flat(value: JsonValue) -> JsonValue:
    """Turns a nested value into JSON text. No tool takes one, and a record's depth is limited."""
    items = value if isinstance(value, list) else [value]
    return json.dumps(value, ensure_ascii=False) if any(isinstance(item, list | dict) for item in items) else value

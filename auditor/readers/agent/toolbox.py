"""Carries out the model's calls. Every call is recorded here, whatever becomes of it."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import JsonValue

from auditor.errors import FileError
from auditor.journey.agent_events import Answered, FindingReported, ToolCalled
from auditor.journey.log import Journey
from auditor.models.reply import Call
from auditor.readers.agent import calls
from auditor.readers.agent.calls import Arguments, MalformedCallError
from auditor.readers.agent.sandbox_tools import SandboxTools
from auditor.readers.docs_tools import DocsTools, Outcome


class Toolbox:
    """Runs tool calls. A model's mistake comes back as an `Outcome`; a `RunError` passes through and ends the run."""

    def __init__(self, journey: Journey, sandbox: SandboxTools, docs: DocsTools | None) -> None:
        self.journey = journey
        self.actions: dict[type[Arguments], Callable[[Any], Outcome]] = {}
        if docs:
            self.actions = {
                calls.ReadDocs: lambda call: docs.read_docs(call.url, call.part),
                calls.SearchDocs: lambda call: docs.search_docs(call.query),
                calls.ReportFinding: lambda call: self._report(call, docs),
            }
        self.actions |= {
            calls.ListFiles: sandbox.list_files,
            calls.ReadFile: sandbox.read_file,
            calls.WriteFile: sandbox.write_file,
            calls.RunCommand: sandbox.run_command,
            calls.FinalAnswer: self._answer,
        }

    def use(self, tool: type[Arguments], given: dict[str, JsonValue] | str) -> Outcome:
        try:
            return self.actions[tool](tool.checked(given))
        except (MalformedCallError, FileError) as error:
            return Outcome(False, str(error))

    def _report(self, call: calls.ReportFinding, docs: DocsTools) -> Outcome:
        self.journey.record(FindingReported(**call.model_dump()))
        return Outcome(True, docs.acknowledge_finding(call.quote))

    def _answer(self, call: calls.FinalAnswer) -> Outcome:
        self.journey.record(Answered(answer=call.answer))
        return Outcome(True, "Done.")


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

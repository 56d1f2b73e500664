"""Checks first that this model, on this server, can write a file. If not, its run would say nothing about the docs."""

import secrets

from auditor.errors import FileError, ModelRefusedError, SandboxError
from auditor.models.inference import InferenceModel
from auditor.models.reply import Call, Message
from auditor.readers.agent.calls import MalformedCallError, WriteFile
from auditor.readers.agent.toolbox import record_call
from auditor.readers.docs_tools import Outcome
from auditor.workspace import Workspace

_ATTEMPTS = 3
REQUEST = 'Call write_file to create probe.txt with two lines: "first line" and "second line".'


def probe(model: InferenceModel, workspace: Workspace) -> None:
    messages: list[Message] = [{"role": "user", "content": REQUEST}]
    for _ in range(_ATTEMPTS):
        reply = model.ask(messages, [WriteFile.tool_schema()])
        messages.append(reply.message)
        outcomes = [_try(call, workspace) for call in reply.calls]
        for call, outcome in zip(reply.calls, outcomes, strict=True):
            messages.append(record_call(workspace.journey, 0, call, outcome))
        if any(outcome.ok for outcome in outcomes):
            return
        if not outcomes:
            messages.append({"role": "user", "content": f"That was not a tool call. {REQUEST}"})
    raise ModelRefusedError(
        f"it made no well-formed call to write_file in {_ATTEMPTS} tries; choose a model and server that support tools"
    )


def _try(call: Call, workspace: Workspace) -> Outcome:
    if call.tool != WriteFile.tool:
        return Outcome(False, "The only tool is write_file.")
    try:
        text = WriteFile.checked(call.arguments).text
    except MalformedCallError as error:
        return Outcome(False, str(error))
    # Not at the model's path, where it could overwrite the repository's own file or satisfy a check.
    path = f"/tmp/probe-{secrets.token_hex(4)}"
    try:
        workspace.write(path, text, actor="auditor")
        landed = workspace.read(path) == workspace.journey.redactor.hide(text)
    except FileError as error:
        raise SandboxError(f"the sandbox cannot hold a file: {error}") from error
    workspace.look(f"rm -f {path}")
    if not landed:
        raise SandboxError("a file written to the sandbox came back changed")
    return Outcome(True, "Written.")

"""Events in the shapes that the real agents print, cut down to the fields that matter."""

import json
import socket

import pytest

from auditor.config import Audit, Runtime, Target
from auditor.credentials import Credentials
from auditor.errors import ReaderUnavailableError
from auditor.journey.agent_events import EvidenceMissing
from auditor.journey.event import READER, every
from auditor.journey.run_events import CommandRan, FileWritten
from auditor.models.proxy.dialect import Call, Result


@pytest.fixture
def record(open_workspaces, journey):
    """`record(reader, *events)` gives each command as (text, exit code, output, how it ended). A pair is a result."""
    from auditor.readers.coding.agents import AGENTS
    from auditor.readers.coding.transcript import Transcript

    with open_workspaces(Audit(target=Target(name="T", docs_url="x"), runtime=Runtime(network="none"))).open(
        READER
    ) as workspace:
        workspace.write("app.py", "whole text\n", actor="setup")

        def play(reader, *events):
            transcript = Transcript(AGENTS[reader](), workspace, print)
            ours, theirs = socket.socketpair()
            with theirs:
                lines = [json.dumps(event) for event in events if isinstance(event, dict)]
                theirs.sendall("\n".join(["(node:1) Warning", *lines]).encode())
            with ours:
                transcript.serve(ours)
            for pair in (event for event in events if isinstance(event, tuple)):
                transcript.judge(*pair)
            transcript.close()
            return [(ran.command, ran.exit_code, ran.stdout, _how(ran)) for ran in every(CommandRan, journey.events)]

        yield play


def _how(ran):
    return "timed out" if ran.timed_out else "background" if ran.background else ""


def claude(command, text, is_error=False, **details):
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": text, "is_error": is_error}
    return (
        {"type": "assistant", "message": {"content": [call]}},
        {"type": "user", "message": {"content": [result]}, "tool_use_result": details},
    )


def test_claude_codes_commands(record):
    assert record(
        "claude-code",
        *claude("a", "Exit code 3\nno", is_error=True),
        *claude("b", "Exit code 3 is only printed"),
        *claude("grep", "", returnCodeInterpretation="No matches found"),
        *claude("blocked", "<tool_use_error>Blocked</tool_use_error>", is_error=True),
        *claude("serve", "Command running in background", backgroundTaskId="b1"),
    ) == [
        ("a", 3, "no", ""),
        ("b", 0, "Exit code 3 is only printed", ""),
        ("grep", 1, "", ""),
        ("serve", None, "", "background"),
    ]


def test_claude_codes_own_words_are_no_output_and_a_background_commands_end_is_recorded(record):
    summary = 'Background command "echo exit code 0" failed with exit code 3'
    ended = {"type": "system", "subtype": "task_notification", "tool_use_id": "1", "summary": summary}
    assert record(
        "claude-code",
        *claude("true", "(Bash completed with no output)", stdout="", stderr=""),
        *claude("long", "<persisted-output>Output too large", stdout="1\n2", stderr=""),
        *claude("slow", "Command did not complete within its timeout", stdout="so far", backgroundTaskId="b1"),
        ended | {"output_file": "/workspace/repo/app.py"},
    ) == [
        ("true", 0, "", ""),
        ("long", 0, "1\n2", ""),
        ("slow", None, "so far", "background"),
        ("slow", 3, "whole text\n", "background"),
    ]


def test_a_command_that_codex_declines_did_not_run_and_one_that_outlives_the_turn_did_not_stop(record):
    def item(kind, command, status):
        fields = {"command": command, "status": status, "exit_code": None, "aggregated_output": ""}
        return {"type": f"item.{kind}", "item": {"type": "command_execution", **fields}}

    events = [item("started", "rm", "in_progress"), item("completed", "rm", "declined")]
    assert record("codex", *events, item("completed", "serve", "in_progress")) == [("serve", None, "", "background")]


def test_codexs_commands_are_unwrapped_and_its_edits_are_read_whole(record, journey):
    ran = {
        "type": "command_execution",
        "command": "/bin/bash -c \"echo 'a b'\"",
        "status": "completed",
        "exit_code": 0,
        "aggregated_output": "a b",
    }
    changes = [{"path": "app.py", "kind": "update"}, {"path": "old.py", "kind": "delete"}]
    assert record(
        "codex",
        {"type": "item.started", "item": {"type": "command_execution", "command": "/bin/bash -c serve"}},
        {"type": "item.completed", "item": ran},
        {"type": "item.completed", "item": {"type": "file_change", "status": "completed", "changes": changes}},
    ) == [("echo 'a b'", 0, "a b", ""), ("serve", None, "", "background")]
    written = [(file.path, file.text) for file in every(FileWritten, journey.events) if file.actor == "reader"]
    assert written == [("/workspace/repo/app.py", "whole text\n")]


def test_gemini_clis_exit_codes_come_from_what_its_model_is_told(record):
    def told(command, text, ok=True):
        return Call("1", "run_shell_command", {"command": command}), Result("1", text, ok)

    timeout = "Command was automatically cancelled because it exceeded the timeout. Below is the output:\nhi"
    assert record(
        "gemini-cli",
        {"type": "tool_use", "tool_name": "run_shell_command", "parameters": {"command": "denied"}},
        told("a", "<untrusted_context>\nOutput: no\nExit Code: 3\nProcess Group PGID: 7\n</untrusted_context>"),
        told("b", "Output: Exit Code: 9\nfine\nProcess Group PGID: 8"),
        told("c", "Output: a\nProcess Group PGID: 1\nExit Code: 5\nProcess Group PGID: 8"),
        told("d", "Output: (empty)\nProcess Group PGID: 8"),
        told("slow", f"<untrusted_context>\n{timeout}\n</untrusted_context>"),
        told("denied", "Tool execution denied by policy.", ok=False),
    ) == [
        ("a", 3, "no", ""),
        ("b", 0, "Exit Code: 9\nfine", ""),
        ("c", 5, "a\nProcess Group PGID: 1", ""),
        ("d", 0, "", ""),
        ("slow", None, "hi", "timed out"),
    ]


def test_opencodes_commands(record):
    def bash(command, status="completed", text="out", **metadata):
        state = {"status": status, "input": {"command": command}, "metadata": metadata}
        state["error" if status == "error" else "output"] = text
        return {"type": "tool_use", "part": {"tool": "bash", "state": state}}

    assert record(
        "opencode",
        bash("a", exit=3),
        bash("quiet", text="(no output)", exit=0),
        bash("killed", "error", output="so far"),
        bash("denied", "error"),
        bash("slow", text="out\n\n<shell_metadata>\nshell tool terminated command\n</shell_metadata>", exit=None),
    ) == [
        ("a", 3, "out", ""),
        ("quiet", 0, "", ""),
        ("killed", None, "so far", ""),
        ("slow", None, "out", "timed out"),
    ]


def test_an_event_of_an_unknown_shape_is_a_gap_in_the_record_and_no_crash(record, journey):
    assert record("opencode", {"type": "tool_use"}, {"type": "tool_use", "part": None}) == []
    assert [missing.kinds for missing in every(EvidenceMissing, journey.events)] == [("commands",)]


def test_on_the_hf_back_end_the_reader_is_skipped_before_a_sandbox_is_opened():
    from auditor.readers.coding import CodingReader

    audit = Audit(target=Target(name="T", docs_url="x"), runtime=Runtime(reader="codex", sandbox_backend="hf"))
    with pytest.raises(ReaderUnavailableError, match="use docker or bubblewrap"):
        CodingReader(audit, docs=None, credentials=Credentials(), backend=None, additions=None)

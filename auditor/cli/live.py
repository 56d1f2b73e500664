"""`doctor --live`: one small use of each Hugging Face service, through the code that audits use."""

import platform
import secrets
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from huggingface_hub.errors import HfHubHTTPError

from auditor import __version__
from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.errors import AuditError, HubError, ModelRefusedError, SandboxError
from auditor.hub.client import Hub
from auditor.journey.agent_events import ModelCalled, ModelRetried
from auditor.journey.event import every
from auditor.journey.log import Journey
from auditor.models.inference import InferenceModel
from auditor.models.reply import Message
from auditor.readers.agent.calls import WriteFile
from auditor.readers.agent.probe import REQUEST
from auditor.redaction import Redactor
from auditor.sandbox.contract import Sandbox, SandboxSpec
from auditor.sandbox.hf.backend import HfBackend
from auditor.text import one_line

_RUNTIME = Runtime(max_cost_usd=0.01, max_run_seconds=180, model_timeout_seconds=60, command_timeout_seconds=60)
NOTICE = f"""This uses your HF_TOKEN, and costs a cent or two at most. It will:
  call {_RUNTIME.model_id} on {_RUNTIME.inference_provider} with a tool, and once more with the tool's result;
  start one {_RUNTIME.hf_sandbox_flavor} Sandbox, try its network policy, and end it;
  create a private dataset in your account, commit one file to it, and delete it."""

# Any answer, even an error, shows that the host was reached.
_REACH = """
import sys, urllib.error, urllib.request
try:
    urllib.request.urlopen(sys.argv[1], timeout=15)
except urllib.error.HTTPError:
    pass
"""
_OWN_SERVER = (
    "import socket as s; server = s.create_server(('127.0.0.1', 0)); s.create_connection(server.getsockname())"
)


class Trial(NamedTuple):
    service: str
    worked: bool
    facts: list[str]
    """What was observed, in order. If the trial failed, the last item says why."""
    seconds: float


def try_services(credentials: Credentials) -> Iterator[Trial]:
    """Tries each service in turn and yields its result, carrying on after a failure."""
    scrub = Redactor(credentials.values).scrub
    services: dict[str, Callable[[Credentials], Iterator[str]]] = {
        "Inference Providers": _try_model,
        "Sandbox": _try_sandbox,
        "Hub": _try_commit,
    }
    for service, attempt in services.items():
        began, facts, worked = time.monotonic(), list[str](), True
        try:
            facts.extend(attempt(credentials))
        except Exception as error:  # Whatever a live service does that we did not foresee belongs in the report.
            worked = False
            facts.append(str(error) if isinstance(error, AuditError) else repr(error))
        yield Trial(service, worked, [one_line(scrub(fact), 600) for fact in facts], time.monotonic() - began)


def bug_report(trials: list[Trial]) -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("huggingface_hub", "smolagents"))
    lines = [f"readiness-audit {__version__}, Python {platform.python_version()}, {platform.platform()}", libraries]
    for trial in trials:
        lines.append(f"{trial.service}: {'ok' if trial.worked else 'FAILED'} in {trial.seconds:.0f} s")
        lines += [f"  {fact}" for fact in trial.facts]
    return "\n".join(lines)


def _try_model(credentials: Credentials) -> Iterator[str]:
    yield f"{_RUNTIME.model_id} on {_RUNTIME.inference_provider}"
    with tempfile.TemporaryDirectory() as folder:
        journey = Journey(Path(folder, "journey.jsonl"), Redactor(credentials.values))
        model, tools = InferenceModel(_RUNTIME, credentials, journey), [WriteFile.tool_schema()]
        messages: list[Message] = [{"role": "user", "content": REQUEST}]
        reply = model.ask(messages, tools)
        if [call.tool for call in reply.calls][:1] != [WriteFile.tool]:
            raise ModelRefusedError(f"the model did not call its tool, and said: {reply.text}")
        yield f"it called its tool; reasoning came as {', '.join(reply.reasoning) or 'nothing'}"
        results = [{"role": "tool", "tool_call_id": call.id, "content": "Written. Say so."} for call in reply.calls]
        model.ask([*messages, reply.message, *results], tools)
        yield "it took the tool's result"
    yield from (f"asked again after {retry.reason}" for retry in every(ModelRetried, journey.events))
    calls = every(ModelCalled, journey.events)
    tokens = sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in calls)
    yield f"{tokens:,} tokens, ${sum(call.usd or 0 for call in calls):.4f}" if tokens else "it counted no tokens"


def _try_sandbox(credentials: Credentials) -> Iterator[str]:
    backend = HfBackend(_RUNTIME, credentials)
    spec = SandboxSpec(run_id=f"doctor-{secrets.token_hex(4)}", network="packages", lifetime_seconds=300)
    try:
        with closing(backend.open(spec)) as sandbox:
            yield f"{sandbox.facts.image} started, and runs commands as user {_output(sandbox, 'id -u')}"
            _output(sandbox, "pip download --quiet --no-deps --retries 1 --dest /tmp pip")
            yield "the package registry is reached"
            _output(sandbox, shlex.join(["python3", "-c", _OWN_SERVER]))
            yield "a server on its own loopback is reached"
            hub = backend.account.api.endpoint
            if sandbox.run(shlex.join(["python3", "-c", _REACH, hub]), timeout=30).exit_code == 0:
                raise SandboxError(f"its network policy does not hold: {hub} is not allowed, and was reached")
            yield "a host that is not allowed is refused"
        yield f"it has ended, for ${sandbox.close():.4f}"
    finally:
        for unused in backend.settle(spec.run_id):
            unused.close()


def _output(sandbox: Sandbox, command: str) -> str:
    result = sandbox.run(command, timeout=_RUNTIME.command_timeout_seconds)
    if result.exit_code != 0:
        said = (result.stderr.head + result.stderr.tail).decode(errors="replace")[-300:]
        raise SandboxError(f"`{one_line(command, 80)}` {'timed out' if result.timed_out else 'failed'}: {said}")
    return result.stdout.head.decode(errors="replace").strip()


def _try_commit(credentials: Credentials) -> Iterator[str]:
    hub = Hub(credentials.hub_token)
    name = f"{hub.user_name()}/readiness-audit-doctor-{secrets.token_hex(6)}"
    hub.persist(
        "create a private dataset", lambda: hub.api.create_repo(name, repo_type="dataset", private=True, exist_ok=True)
    )
    try:
        first = hub.persist("read the new dataset", lambda: hub.head("dataset", name))

        def commit(content: bytes, parent: str) -> str:
            return hub.commit("dataset", name, {"test.txt": content}, parent=parent, message="Test")

        def is_stale_parent_refused() -> bool:
            try:
                commit(b"stale", first)
            except HfHubHTTPError as error:
                if error.response.status_code == HTTPStatus.PRECONDITION_FAILED:
                    return True
                raise
            return False

        head = hub.persist("commit a file", lambda: commit(b"test", hub.head("dataset", name)))
        if hub.persist("read the file back", lambda: hub.read(name, "test.txt", head)) != b"test":
            raise HubError("the file came back changed")
        yield "a file was committed to a private dataset, and read back"
        if not hub.persist("commit on a stale parent", is_stale_parent_refused):
            raise HubError("a commit on a stale parent was taken, so publishers could overwrite each other's rows")
        yield "a commit on a stale parent is refused"
    finally:
        hub.persist(f"delete {name}", lambda: hub.api.delete_repo(name, repo_type="dataset", missing_ok=True))
    yield "the dataset is deleted"

"""The test suite's 18-step journey, counted with a real tokenizer (o200k)."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import bpe_openai

from auditor.config import Audit
from auditor.journey.log import Journey
from auditor.redaction import Redactor
from auditor.sandbox.bubblewrap import BubblewrapBackend
from auditor.sandbox.contract import SandboxSpec
from auditor.workspace import Workspaces
from benchmarks.speed.measuring import Row
from tests.readers.agent.conftest import Trial
from tests.readers.agent.test_tokens import our_requests, stock_requests, text_of
from tests.support.models import ModelServer


def tokens(folder: Path) -> Iterator[Row]:
    journey, encode = Journey(folder / "tokens.jsonl", Redactor()), bpe_openai.get_encoding("o200k_base").encode
    with ModelServer() as model, ExitStack() as held:

        def open_workspaces(audit: Audit) -> Workspaces:
            workspaces = Workspaces(audit, BubblewrapBackend(), SandboxSpec(run_id="tokens"), journey)
            return held.enter_context(closing(workspaces))

        trial = Trial(folder / "tokens", model, journey, open_workspaces, held)
        ours, stock = our_requests(trial), stock_requests(trial)
    fixed = len(encode(text_of({**ours[0], "messages": ours[0]["messages"][:1]})))
    yield Row("system prompt and tool schemas", f"{fixed:,} tokens", "1,300", fixed <= 1300)
    read, stock_read = (sum(len(encode(text_of(request))) for request in requests) for requests in (ours, stock))
    result = f"{read:,} tokens, {read / stock_read:.2f} × a stock agent's {stock_read:,}"
    yield Row("input over 18 steps", result, "0.5 ×", read <= stock_read / 2)

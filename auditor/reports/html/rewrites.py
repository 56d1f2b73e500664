"""What an agent changed in the code that it took from the docs."""

from collections.abc import Sequence
from difflib import unified_diff

from auditor.diagnosis.journey_facts import pages_read
from auditor.journey.event import Event, every
from auditor.journey.run_events import CommandRan, FileWritten
from auditor.page import Code
from auditor.scorecard import Trace

_MAX_LINES = 1000


def rewrites_of(traces: Sequence[Trace], events: Sequence[Event]) -> dict[int, str]:
    """For each event that rewrote a block of the docs, a diff from that block."""
    texts = {ran.id: ran.command for ran in every(CommandRan, events)}
    texts |= {written.id: written.text for written in every(FileWritten, events)}
    blocks = [block for page in pages_read(events) for block in page.blocks if isinstance(block, Code)]
    diffs = {}
    for trace in traces:
        if trace.origin == "docs_changed" and trace.event in texts:
            sources = (block for block in blocks if block.source == trace.page and trace.line in block.lines)
            if block := next(sources, None):
                diffs[trace.event] = _diff(block.text, texts[trace.event])
    return diffs


def _diff(old: str, new: str) -> str:
    lines = unified_diff(old.splitlines()[:_MAX_LINES], new.splitlines()[:_MAX_LINES], lineterm="", n=1)
    return "\n".join("…" if line.startswith("@@") else line for line in list(lines)[3:])

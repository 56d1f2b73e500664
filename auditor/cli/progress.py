"""Progress on standard error: a live status line on a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from auditor.journey.event import Event
from auditor.journey.log import Listener
from auditor.reports.narration import Narrator


@contextmanager
def progress() -> Iterator[Listener]:
    if not sys.stderr.isatty():
        yield _PlainLines()
        return
    console = Console(stderr=True)
    status = _Status(console)
    with Live(console=console, get_renderable=status.render, transient=True, refresh_per_second=8):
        yield status


class _PlainLines:
    def __init__(self) -> None:
        self._narrator = Narrator()

    def __call__(self, event: Event) -> None:
        if line := self._narrator.tell(event):
            stamp = " · ".join(filter(None, [f"{event.at:5.1f} s", self._narrator.tally]))
            with suppress(BrokenPipeError):  # A closed pipe must not end the run.
                print(f"[{stamp}] {line}", file=sys.stderr, flush=True)


class _Status:
    def __init__(self, console: Console) -> None:
        self._console, self._narrator = console, Narrator()
        self._spinner = Spinner("dots")
        self._began = time.monotonic()

    def __call__(self, event: Event) -> None:
        if line := self._narrator.tell(event):
            self._console.print(Text(f"  {line}", style="dim"), no_wrap=True, overflow="ellipsis")

    def render(self) -> RenderableType:
        elapsed = f"{time.monotonic() - self._began:.0f} s"
        self._spinner.update(text=Text(" · ".join(filter(None, [elapsed, self._narrator.tally]))))
        return self._spinner

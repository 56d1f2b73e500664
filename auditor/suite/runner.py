"""Runs a suite, several runs at a time, and keeps its summary up to date."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, wait
from dataclasses import dataclass, field
from pathlib import Path

from auditor.audit import RunOptions, run_audit
from auditor.audit.run import load_reader
from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.docs import Browser, WebCache, open_docs
from auditor.errors import UsageError
from auditor.experiments.sharing import Experiments
from auditor.journey.log import read_journey
from auditor.models import Allowance
from auditor.models.meter import STAND_IN_PRICES, Tokens
from auditor.redaction import Redactor
from auditor.reports.folder import JOURNEY, SUMMARY, holding
from auditor.reports.suite.suite_folder import read_summary, set_aside_earlier, write_summary
from auditor.scorecard import Scorecard
from auditor.shared_installs import SharedSandboxes
from auditor.stops import POLICIES, Stop
from auditor.suite.attempts import Attempts, all_cards, is_settled
from auditor.suite.resuming import change_since, redactor_for
from auditor.suite.stored_results import read_attempts, read_runs, rescore_runs, write_results
from auditor.suite.suite_plan import Slot, SuitePlan, configs_of, slots_of
from auditor.suite.summarizing import summarize
from auditor.summary import Outline, Summary
from auditor.threads import in_background

MAX_ATTEMPTS = 3
CAP_REACHED = "the suite's cost cap was reached"
_RETRY_PAUSE_SECONDS = 0.5
GRACE_SECONDS = 2.2
"""How long interrupted runs get to write their reports."""
_POLL_SECONDS = 0.05
_SHARE_OF_TIME_FOR_SAVING = 0.01

OnResult = Callable[[Slot, Attempts | str], None]


@dataclass(frozen=True, kw_only=True)
class SuiteOptions:
    workers: int = 1
    max_cost_usd: float | None = None
    """The cap on all model calls of the whole suite. A shard gets its share of it."""
    resume: bool = False
    fix: bool = False
    credentials: Callable[[Runtime], Credentials] = lambda runtime: Credentials()
    """May raise `UsageError`, which skips the cell."""
    on_result: OnResult = lambda slot, result: None
    """Called, one at a time, with a slot's attempts or the reason that it was skipped."""
    browsers: Mapping[str, Browser] = field(default_factory=dict)
    """For a site: each cell's docs, as they were read to plan it."""
    sandboxes: SharedSandboxes | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    """Set it, from any thread, to end the suite with a partial summary."""


def run_suite(plan: SuitePlan, folder: Path, options: SuiteOptions) -> Summary:
    with holding(folder):
        if options.resume and (folder / SUMMARY).exists():
            outline = _resumed(plan.outline, read_summary(folder), folder)
            rescore_runs(folder, outline)
            plan = plan.model_copy(update={"outline": outline})
        else:
            set_aside_earlier(folder, for_suite=True)
        return _Suite(plan, folder, options).run()


def _resumed(wanted: Outline, earlier: Outline, folder: Path) -> Outline:
    if configs_of(wanted) != configs_of(earlier) or wanted.shard != earlier.shard:
        raise UsageError(f"--resume: {folder} holds a suite of other audits, pages or options; start afresh without it")
    if wanted.repeat < earlier.repeat:
        raise UsageError(f"--resume: the suite in {folder} has --repeat {earlier.repeat}; ask for no fewer")
    return wanted.model_copy(update={"suite_id": earlier.suite_id, "started_at": earlier.started_at})


class _Suite:
    def __init__(self, plan: SuitePlan, folder: Path, options: SuiteOptions) -> None:
        self._plan, self._folder, self._options = plan, folder, options
        earlier = read_runs(folder, plan.outline)
        self._runs = {slot: run for slot, run in earlier.items() if is_settled(run.last)}
        self._waiting = deque(slot for slot in slots_of(plan.outline) if slot not in self._runs)
        self._skips = dict(plan.obstacles)
        self._browsers: dict[object, Browser] = {}
        self._web = WebCache()
        self._experiments: dict[Path, Experiments] = defaultdict(Experiments)
        spent = sum(self._charge(slot, card) for slot, run in earlier.items() for card in all_cards([run]))
        self._allowance = Allowance(self._cap(), spent_usd=spent)
        self._lock = threading.Lock()
        self._stop = options.cancel
        self._next_save = 0.0

    def run(self) -> Summary:
        self._refuse_changed_docs()
        self._save()
        for audit in self._plan.audits.values():
            load_reader(audit.runtime)
        workers = [in_background(self._work) for _ in range(self._options.workers)]
        while not self._stop.is_set():
            done, busy = wait(workers, _POLL_SECONDS, FIRST_EXCEPTION)
            if any(worker.exception() for worker in done):
                self._stop.set()
            if not busy:
                break
        done, _ = wait(workers, GRACE_SECONDS)
        with self._lock:
            for browser in (*self._browsers.values(), *self._options.browsers.values()):
                browser.close()
            runs = read_runs(self._folder, self._plan.outline)
            summary = summarize(self._plan.outline, runs, self._skips, interrupted=self._stop.is_set())
            write_results(self._folder, summary)
        for worker in done:
            worker.result()
        return summary

    def _refuse_changed_docs(self) -> None:
        for slot in self._runs:
            redactor = redactor_for(self._plan.audits[slot.cell].runtime, self._options.credentials)
            if change := change_since(read_journey(self._folder / slot.path / JOURNEY), self._docs(slot), redactor):
                raise UsageError(f"--resume: since {slot.path} was made, {change}; start afresh without it")

    def _work(self) -> None:
        while slot := self._next():
            result = self._fill(slot)
            with self._lock:
                if self._stop.is_set():
                    return
                if isinstance(result, str):
                    self._skips[slot.cell] = result
                else:
                    self._runs[slot] = result
                    if time.monotonic() >= self._next_save:
                        self._save()
                self._options.on_result(slot, result)

    def _next(self) -> Slot | None:
        with self._lock:
            return self._waiting.popleft() if self._waiting and not self._stop.is_set() else None

    def _fill(self, slot: Slot) -> Attempts | str:
        """Makes one run, with retries. Returns its attempts, or the reason why it was skipped."""
        audit = self._plan.audits[slot.cell]
        for attempt in range(1, MAX_ATTEMPTS + 1):
            if reason := self._skips.get(slot.cell):
                return reason
            if audit.runtime.has_agent and self._allowance.exhausted:
                return CAP_REACHED
            redactor = Redactor()
            try:
                options = self._run_options(slot, is_retry=attempt > 1)
                redactor.add(options.credentials.values)
                card = run_audit(audit, self._folder / slot.path, options)
            except UsageError as error:
                return redactor.scrub(str(error))
            if card.stop is Stop.READER_UNAVAILABLE:
                return card.invalid_reason or POLICIES[card.stop].meaning
            if card.stop is Stop.NOTHING_TO_TEST and audit.runtime.has_agent and self._allowance.exhausted:
                return CAP_REACHED
            # A page of a site is run once, as it is when it is checked alone.
            is_last = attempt == MAX_ATTEMPTS or not POLICIES[card.stop].retried or self._plan.outline.site
            if is_last or self._stop.wait(_RETRY_PAUSE_SECONDS * attempt):
                break
        return read_attempts(self._folder, slot) or Attempts(slot.path, card)

    def _docs(self, slot: Slot) -> Browser:
        audit, base = self._plan.audits[slot.cell], self._plan.bases[slot.cell]
        if docs := self._options.browsers.get(slot.cell):
            return docs
        path, target = audit.docs_path(base), audit.target
        order = (target.start_page, target.in_order and (target.then_pages, target.exclude))
        site = (target.docs_url, target.origins, path and path.resolve(), order)
        with self._lock:
            if site not in self._browsers:
                self._browsers[site] = open_docs(audit, base, shared=self._web)
            return self._browsers[site]

    def _run_options(self, slot: Slot, *, is_retry: bool) -> RunOptions:
        audit, base = self._plan.audits[slot.cell], self._plan.bases[slot.cell]
        with self._lock:
            # A retry shares no experiments, since one of them may be what made the first attempt invalid.
            experiments = Experiments() if is_retry else self._experiments[base]
        return RunOptions(
            base=base,
            credentials=self._options.credentials(audit.runtime),
            fix=self._options.fix,
            cancel=self._stop,
            docs=self._docs(slot),
            allowance=self._allowance,
            experiments=experiments,
            sandboxes=self._options.sandboxes,
        )

    def _save(self) -> None:
        started = time.monotonic()
        write_summary(self._folder, summarize(self._plan.outline, self._runs, self._skips, interrupted=True))
        # With hundreds of pages, saving after each would take longer than the pages do.
        if self._plan.outline.site:
            self._next_save = started + (time.monotonic() - started) / _SHARE_OF_TIME_FOR_SAVING

    def _cap(self) -> float | None:
        if self._options.max_cost_usd is None:
            return None
        mine, everyones = (
            sum(self._plan.audits[slot.cell].runtime.has_agent for slot in slots_of(plan.outline))
            for plan in (self._plan, self._plan.for_shard(None))
        )
        return self._options.max_cost_usd * mine / max(everyones, 1)

    def _charge(self, slot: Slot, card: Scorecard) -> float:
        """Returns what an earlier attempt counts against the cap, erring high if its cost is unknown."""
        if card.usage.model_usd is not None:
            return card.usage.model_usd
        if card.usage.tokens is not None:
            return STAND_IN_PRICES.of(Tokens(card.usage.tokens, 0))
        return self._plan.audits[slot.cell].runtime.max_cost_usd

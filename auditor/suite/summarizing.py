"""Turns a suite's scorecards into its summary. The same scorecards always give the same one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from statistics import median

from auditor.config.values import is_url
from auditor.reasons import Reason
from auditor.scorecard import Finding, Scorecard, StepResult
from auditor.stops import Stop
from auditor.suite import statistics
from auditor.suite.attempts import Attempts, all_cards
from auditor.suite.finding_identity import Identity, identified
from auditor.suite.release_gate import apply_gate, exit_code_of, verdict_of, worst_verdict
from auditor.suite.statistics import Share
from auditor.suite.suite_plan import Slot, slots_of
from auditor.summary import (
    AssertionFailures,
    Cell,
    CellOutline,
    FindingTally,
    Outline,
    PassRate,
    RunEntry,
    Spending,
    Spread,
    StepTally,
    Summary,
    ToolChoice,
)

NOT_REACHED = "the suite ended before all its runs were made"


def summarize(
    outline: Outline, made: Mapping[Slot, Attempts], skips: Mapping[str, str], *, interrupted: bool = False
) -> Summary:
    """Returns the suite's summary. `skips` says, by a cell's name, why runs of it were not made."""
    slots: dict[str, list[Slot]] = defaultdict(list)
    for slot in slots_of(outline):
        slots[slot.cell].append(slot)
    runs = {cell.name: [made[slot] for slot in slots[cell.name] if slot in made] for cell in outline.cells}
    valid = {name: [run for run in its if run.is_valid] for name, its in runs.items()}
    checks = {name for name, its in runs.items() if any(run.last.mode == "check" for run in its)}
    cells = [_cell(cell, len(slots[cell.name]), runs[cell.name], skips.get(cell.name)) for cell in outline.cells]
    if outline.site:
        cells = [_as_a_page(cell, runs[cell.name]) for cell in cells]
    cells = [apply_gate(_against_baseline(cell, cells), outline.gate, is_check=cell.name in checks) for cell in cells]
    return Summary(
        **{name: getattr(outline, name) for name in Outline.model_fields if name != "cells"},
        verdict=verdict_of(outline, cells, interrupted=interrupted),
        cells=tuple(cells),
        runs=tuple(
            RunEntry(
                run_id=card.run_id,
                path=path,
                verdict=card.verdict,
                status=card.status,
                score=card.score,
                exit_code=card.exit_code(),
                cell=name,
            )
            for name, its in runs.items()
            for path, card, _ in its
        ),
        interrupted=interrupted,
        exit_code=exit_code_of(outline, cells, interrupted=interrupted),
        spent=_spending([card for its in runs.values() for card in all_cards(its)]),
        assertion_failures=_assertion_failures([run for c in cells if not c.no_docs for run in valid[c.name]]),
        tool_choices=tuple(_tool_choices(cells, valid)),
    )


def passes_of(cards: Sequence[Scorecard]) -> Share:
    return Share(sum(card.status == "complete" for card in cards), len(cards))


def _cell(outline: CellOutline, planned: int, runs: Sequence[Attempts], skip_reason: str | None) -> Cell:
    cards, attempts = [run.last for run in runs if run.is_valid], all_cards(runs)
    deciding = {run.path: card for run in runs if (card := run.deciding)}
    invalid = [card for card in attempts if _was_invalid(card)]
    left_out = [card for run in runs for card in all_cards([run]) if _was_invalid(card) and card is not run.deciding]
    skip_reason = skip_reason or (NOT_REACHED if len(runs) < planned else None)
    verdicts = Counter(card.verdict for card in deciding.values())
    verdict = worst_verdict(verdicts, is_partial=bool(skip_reason))
    # With nothing but outages, their steps at least say what was not tested.
    seen = deciding or {run.path: run.last for run in runs}
    passes = passes_of(cards)
    return Cell(
        **{name: getattr(outline, name) for name in CellOutline.model_fields},
        verdict=verdict,
        verdict_reason=_why_not_verified(list(seen.values()), skip_reason) if verdict == "not_verified" else "",
        verdicts=verdicts,
        steps=_steps(outline, seen.values()),
        planned=planned,
        valid=passes.runs,
        passed=passes.hits,
        invalid=len(invalid),
        invalid_reason=invalid[-1].invalid_reason if invalid else None,
        left_out=len(left_out),
        left_out_reason=left_out[-1].invalid_reason if left_out else None,
        skip_reason=skip_reason,
        pass_rate=_pass_rate(passes) if cards else None,
        score=None if outline.no_docs else _spread([card.score for card in cards]),
        tokens=_spread([card.usage.tokens for card in cards]),
        usd=_spread([_usd(card) for card in cards]),
        seconds=_spread([card.usage.seconds for card in cards]),
        spent=_spending(attempts),
        findings=_findings(outline, deciding),
        failed_assertions=Counter(failed.description for card in cards for failed in card.failed_assertions),
        gaps=tuple(card.gaps for card in cards if card.gaps),
        checkout=next((card.provenance.checkout for card in seen.values() if card.provenance.checkout), None),
        warnings=tuple(dict.fromkeys(warning for card in seen.values() for warning in card.warnings)),
    )


def _as_a_page(cell: Cell, runs: Sequence[Attempts]) -> Cell:
    cards = [run.last for run in runs if not cell.skip_reason]
    is_idle = any(card.mode == "check" and card.stop is Stop.NOTHING_TO_TEST for card in cards)
    return cell.model_copy(update={"has_nothing_to_run": is_idle})


def _was_invalid(card: Scorecard) -> bool:
    """True for an invalid attempt. A reader that cannot run here counts as skipped instead."""
    return card.status == "invalid" and card.stop is not Stop.READER_UNAVAILABLE


def _why_not_verified(cards: Sequence[Scorecard], skip_reason: str | None) -> str:
    doubtful = [card for card in cards if card.verdict == "not_verified" and card.stop is not Stop.READER_UNAVAILABLE]
    reasons = [doubtful[0].verdict_reason] if doubtful else []
    if 0 < len(doubtful) < len(cards):
        reasons.insert(0, f"In {len(doubtful)} of {len(cards)} runs:")
    if skip_reason:
        reasons.append(f"Skipped: {skip_reason.removesuffix('.')}.")
    return " ".join(reasons)


def _steps(cell: CellOutline, cards: Iterable[Scorecard]) -> tuple[StepTally, ...]:
    results: dict[object, list[StepResult]] = defaultdict(list)
    for card in cards:
        seen: Counter[object] = Counter()
        for step in card.steps:
            seen[place := (step.page, step.line)] += 1
            results[place, seen[place]].append(step)
    tallies = []
    for steps in results.values():
        worst = min(steps, key=_worst_first)
        runs = sum(step.outcome == worst.outcome for step in steps)
        tallies.append(StepTally(step=worst, file=_file(worst.page, cell), runs=runs))
    return tuple(tallies)


def _worst_first(step: StepResult) -> tuple[bool, ...]:
    """A sort key for one step's results across runs. Needed but untested ranks worse than having worked."""
    is_a_gap = step.is_untested and step.main_path and step.reason is not Reason.NOT_REACHED
    return step.outcome != "failed", not is_a_gap, not step.worked, step.outcome == "passed", not step.is_untested


def _pass_rate(passes: Share) -> PassRate:
    low, high = statistics.wilson_interval(passes)
    pass_k = tuple(statistics.pass_k(passes, k) for k in range(1, passes.runs + 1))
    return PassRate(rate=passes.rate, low=low, high=high, pass_k=pass_k)


def _against_baseline(cell: Cell, cells: Sequence[Cell]) -> Cell:
    baseline = next((other for other in cells if other.name == cell.baseline), None)
    if not baseline or not baseline.valid or not cell.valid:
        return cell
    p = statistics.fisher_two_sided(Share(baseline.passed, baseline.valid), Share(cell.passed, cell.valid))
    return cell.model_copy(update={"p_against_baseline": p})


def _spread(values: Sequence[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    return Spread(median=median(known), low=min(known), high=max(known)) if known else None


def _usd(card: Scorecard) -> float | None:
    model, sandbox = card.usage.model_usd, card.usage.sandbox_usd
    return None if model is None or sandbox is None else model + sandbox


def _spending(cards: Sequence[Scorecard]) -> Spending:
    tokens, bills = [card.usage.tokens for card in cards], [_usd(card) for card in cards]
    return Spending(
        tokens=None if None in tokens else sum(filter(None, tokens)),
        usd=None if None in bills else round(sum(filter(None, bills)), 9),
        seconds=round(sum(card.usage.seconds for card in cards), 3),
    )


def _findings(cell: CellOutline, cards: Mapping[str, Scorecard]) -> tuple[FindingTally, ...]:
    first: dict[Identity, Finding] = {}
    runs: dict[Identity, list[str]] = defaultdict(list)
    for path, card in cards.items():
        for identity, finding in identified(card).items():
            first.setdefault(identity, finding)
            runs[identity].append(path)
    tallies = [FindingTally(finding=f, file=_file(f.page, cell), runs=tuple(runs[key])) for key, f in first.items()]
    return tuple(sorted(tallies, key=_gravest_first))


def _gravest_first(tally: FindingTally) -> tuple[int, ...]:
    finding = tally.finding
    return not finding.proven, not finding.fails, finding.blame != "docs", -len(tally.runs)


def _file(page: str | None, cell: CellOutline) -> str | None:
    return str(PurePosixPath(cell.docs_root, page)) if page and not is_url(page) else None


def _assertion_failures(valid: Sequence[Attempts]) -> tuple[AssertionFailures, ...]:
    failures = [(failed, run.path) for run in valid for failed in run.last.failed_assertions]
    groups = [
        AssertionFailures(
            kind=kind,
            runs=tuple(dict.fromkeys(path for failed, path in failures if failed.kind == kind)),
            descriptions=tuple(dict.fromkeys(failed.description for failed, _ in failures if failed.kind == kind)),
        )
        for kind in dict.fromkeys(failed.kind for failed, _ in failures)
    ]
    return tuple(sorted(groups, key=lambda group: -len(group.runs)))


def _tool_choices(cells: Sequence[Cell], valid: Mapping[str, Sequence[Attempts]]) -> Iterator[ToolChoice]:
    uses: dict[str, list[dict[str, int]]] = defaultdict(list)
    for cell in cells:
        uses[cell.arm] += [run.last.tool_use for run in valid[cell.name]]
    # An arm with no record of any tool, such as the literal reader's, made no choice.
    tools = {arm: {tool for use in its for tool in use} for arm, its in uses.items() if any(its)}
    for tool in sorted({tool for used in tools.values() for tool in used}):
        if not all(tool in used for used in tools.values()):
            for arm in tools:
                calls = [use[tool] for use in uses[arm] if use.get(tool)]
                yield ToolChoice(tool=tool, arm=arm, runs_using=len(calls), valid=len(uses[arm]), calls=sum(calls))

"""Finds what changed from one run or suite to another, and whether it is more than noise.

All the tests of one comparison share a 5% chance of a false alarm (Bonferroni's rule).
"""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median
from typing import Literal, NamedTuple

from auditor.exit_codes import ExitCode
from auditor.record import Record
from auditor.reports.suite.suite_wording import steps_of
from auditor.reports.wording import StepCounts, count_steps
from auditor.scorecard import Scorecard, Verdict
from auditor.suite.differences import Difference, differences
from auditor.suite.finding_changes import FindingChange, finding_changes
from auditor.suite.finding_identity import identified
from auditor.suite.statistics import Share, fisher_lower, mann_whitney_higher, runs_to_tell
from auditor.suite.stored_results import Results
from auditor.suite.summarizing import passes_of
from auditor.summary import Cell

FALSE_ALARMS = 0.05


class RateChange(Record):
    old: Share
    new: Share
    p: float
    """Fisher's test, one-sided, in the direction of the change."""
    beyond_noise: bool
    regressed: bool
    runs_needed: int | None
    """How many runs each side would need to tell a change of this size from noise."""


class TokenChange(Record):
    old: float
    new: float
    """`old` and `new` are medians."""
    past_tolerance: bool
    p: float
    """Mann and Whitney's test, one-sided."""
    regressed: bool


class CellChange(Record):
    title: str
    gates: bool
    verdicts: tuple[Verdict, Verdict]
    """The old verdict and the new one."""
    verdict_reason: str
    """Why the new verdict is `not_verified`."""
    steps: tuple[StepCounts, StepCounts]
    """For each side: how many worked, failed and were not tested."""
    pass_rate: RateChange | None
    """Null if a side has no valid run, or is a check and so has no task."""
    scores: tuple[float, float] | None
    """The old median and the new."""
    tokens: TokenChange | None
    findings: tuple[FindingChange, ...]
    assertions: dict[str, RateChange]
    """How often each assertion held, for those that ever failed."""
    differences: tuple[Difference, ...]

    @property
    def regressed(self) -> bool:
        changes = (self.pass_rate, self.tokens, *self.findings, *self.assertions.values())
        return self.gates and any(change.regressed for change in changes if change)

    @property
    def is_in_doubt(self) -> bool:
        """True if the docs were not verified, or have a new failure that may be chance."""
        stopped_passing = self.verdicts == ("passed", "fails") or any(each.is_new_failure for each in self.findings)
        return self.gates and not self.regressed and (self.verdicts[1] == "not_verified" or stopped_passing)


class Comparison(Record):
    schema_version: Literal[2] = 2
    exit_code: ExitCode
    verdicts: tuple[Verdict, Verdict]
    """The overall verdicts of the old results and the new."""
    alpha: float
    """The significance level for each test."""
    cells: tuple[CellChange, ...]
    not_compared: dict[str, str]
    """Why each cell could not be compared, by its title."""


class Side(NamedTuple):
    cell: Cell
    cards: list[Scorecard]
    """Its runs that have a verdict."""
    valid: list[Scorecard]
    """Its runs that the statistics count."""


def compare_results(old: Results, new: Results, *, token_tolerance: int) -> Comparison:
    """Compares two results cell by cell. `token_tolerance` is a percentage."""
    olds, news = _sides(old), _sides(new)
    pairs, old_only, new_only = _paired(olds, news)
    usable = [(before, after) for before, after in pairs if before.cards and after.cards]
    not_compared = {side.cell.title: "it is only in OLD" for side in old_only}
    not_compared |= {side.cell.title: "it is only in NEW" for side in new_only}
    not_compared |= {after.cell.title: "OLD has no result for it" for before, after in pairs if not before.cards}
    not_compared |= {side.cell.title: "NEW has no result for it" for side in news if not side.cards}
    tests = sum(_tests_in([*before.valid, *after.valid]) for before, after in usable if not after.cell.no_docs)
    alpha = FALSE_ALARMS / max(tests, 1)
    cells = tuple(_change(before, after, alpha, token_tolerance) for before, after in usable)
    strays = [side.cell for side in news if side.cell.gates and side.cell.title in not_compared]
    return Comparison(
        exit_code=_exit_code(cells, strays),
        verdicts=(old.summary.verdict, new.summary.verdict),
        alpha=alpha,
        cells=cells,
        not_compared=not_compared,
    )


def _exit_code(cells: Sequence[CellChange], strays: Sequence[Cell]) -> ExitCode:
    """Returns the comparison's exit code. `strays` are the new cells that could not be compared."""
    if any(cell.regressed for cell in cells):
        return ExitCode.DEFECT
    is_in_doubt = any(cell.is_in_doubt for cell in cells) or any(cell.verdict != "passed" for cell in strays)
    return ExitCode.INVALID if is_in_doubt or not any(cell.gates for cell in cells) else ExitCode.OK


def _sides(results: Results) -> list[Side]:
    sides = {cell.name: Side(cell, [], []) for cell in results.summary.cells if cell.planned}
    for slot, run in results.runs.items():
        if card := run.deciding:
            sides[slot.cell].cards.append(card)
        if run.is_valid:
            sides[slot.cell].valid.append(run.last)
    return list(sides.values())


def _paired(olds: list[Side], news: list[Side]) -> tuple[list[tuple[Side, Side]], list[Side], list[Side]]:
    """Pairs old cells with new ones, and returns the pairs and each side's leftovers.

    Ever looser keys are tried, so that a new model is still compared with the old one. An ambiguous match is never
    made.
    """
    likenesses: list[Callable[[Cell], object]] = [
        lambda cell: (cell.audit, cell.reader, cell.variant if cell.baseline else ""),
        lambda cell: (cell.audit, cell.config_hash),
        lambda cell: (cell.audit, cell.variant if cell.baseline else ""),
    ]
    if len(olds) == len(news) == 1:
        return [(olds[0], news[0])], [], []
    pairs = []
    for likeness in likenesses:
        before, after = _unique_by(likeness, olds), _unique_by(likeness, news)
        pairs += [(before[key], side) for key, side in after.items() if key in before]
        olds = [side for side in olds if side.cell.name not in {old.cell.name for old, _ in pairs}]
        news = [side for side in news if side.cell.name not in {new.cell.name for _, new in pairs}]
    return pairs, olds, news


def _unique_by(likeness: Callable[[Cell], object], sides: Sequence[Side]) -> dict[object, Side]:
    uses = Counter(likeness(side.cell) for side in sides)
    return {likeness(side.cell): side for side in sides if uses[likeness(side.cell)] == 1}


def _tests_in(pooled: Sequence[Scorecard]) -> int:
    """Counts the tests that could raise an alarm: those of values that vary across both sides' runs together."""
    defects = Counter(key for card in pooled for key, found in identified(card).items() if found.fails)
    failures = Counter(failed.description for card in pooled for failed in card.failed_assertions)
    counts = [passes_of(pooled).hits, *defects.values(), *failures.values()]
    return sum(0 < hits < len(pooled) for hits in counts) + (len(set(_tokens(pooled))) > 1)


def _change(before: Side, after: Side, alpha: float, token_tolerance: int) -> CellChange:
    old, new = before.valid, after.valid
    no_chance = all(card.provenance.reader == "literal" for card in (*before.cards, *after.cards))
    differed = differences(before.cards, after.cards)
    held = {words: (_held(words, old), _held(words, new)) for words in after.cell.failed_assertions}
    old_score, new_score = before.cell.score, after.cell.score
    has_rates = old and new and all(card.mode != "check" for card in (*old, *new))
    has_cause = no_chance or bool(differed) or _replay_broke(before.cell, after.cell)
    return CellChange(
        title=after.cell.title,
        gates=not (before.cell.no_docs or after.cell.no_docs),
        verdicts=(before.cell.verdict, after.cell.verdict),
        verdict_reason=after.cell.verdict_reason,
        steps=(count_steps(steps_of(before.cell)), count_steps(steps_of(after.cell))),
        pass_rate=_rate_change(passes_of(old), passes_of(new), alpha, no_chance=no_chance) if has_rates else None,
        scores=(old_score.median, new_score.median) if old_score and new_score else None,
        tokens=_token_change(_tokens(old), _tokens(new), alpha, token_tolerance),
        findings=tuple(
            _judged(each, alpha, has_cause=has_cause) for each in finding_changes(before.cards, after.cards)
        ),
        assertions={
            words: _rate_change(*shares, alpha, no_chance=no_chance) for words, shares in held.items() if shares[0].runs
        },
        differences=differed,
    )


def _replay_broke(old: Cell, new: Cell) -> bool:
    """True if a step that worked now fails in the replay, which no model takes part in."""
    worked = {step.text for step in steps_of(old) if step.worked}
    return any(
        step.outcome == "failed" and step.tested_by == "replay" and step.text in worked for step in steps_of(new)
    )


def _rate_change(old: Share, new: Share, alpha: float, *, no_chance: bool) -> RateChange:
    """Tests a change in a rate. With `no_chance` there is no model, so going from always to never needs no test."""
    higher, lower = sorted((old, new), key=lambda share: -share.rate)
    p = fisher_lower(higher, lower)
    beyond_noise = p < alpha or (no_chance and higher.rate - lower.rate == 1)
    in_doubt = not beyond_noise and higher.rate > lower.rate
    return RateChange(
        old=old,
        new=new,
        p=p,
        beyond_noise=beyond_noise,
        regressed=beyond_noise and new.rate < old.rate,
        runs_needed=runs_to_tell(higher, lower, alpha) if in_doubt else None,
    )


def _token_change(old: Sequence[int], new: Sequence[int], alpha: float, tolerance: int) -> TokenChange | None:
    if not any(old) or not any(new):
        return None
    p, past = mann_whitney_higher(old, new), 100 * median(new) > (100 + tolerance) * median(old)
    return TokenChange(old=median(old), new=median(new), past_tolerance=past, p=p, regressed=past and p < alpha)


def _judged(change: FindingChange, alpha: float, *, has_cause: bool) -> FindingChange:
    """Marks a new failure as a regression, unless nothing differed and the agent may have met it by chance."""
    regressed = change.is_new_failure and (has_cause or fisher_lower(change.new, change.old) < alpha)
    return change.model_copy(update={"regressed": regressed})


def _held(description: str, cards: Sequence[Scorecard]) -> Share:
    results = [a.passed for card in cards for a in card.assertions if a.description == description]
    return Share(results.count(True), len(results) - results.count(None))


def _tokens(cards: Sequence[Scorecard]) -> list[int]:
    return [card.usage.tokens for card in cards if card.usage.tokens is not None]

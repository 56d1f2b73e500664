"""Marks each finding of two runs, or two sets of runs, as new, fixed, lasting or not reached.

A run that lacks a finding may never have reached its place, so each is looked up among the other run's steps.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from enum import Enum, auto
from functools import lru_cache
from typing import Literal, NamedTuple

from auditor.reasons import Reason
from auditor.record import Record
from auditor.scorecard import Finding, Scorecard, StepResult
from auditor.suite.finding_identity import Identity, identified, page_identity
from auditor.suite.statistics import Share
from auditor.text import one_line

State = Literal["new", "fixed", "lasting", "not_reached"]
MARKS: dict[State, str] = {"new": "New", "fixed": "Fixed", "lasting": "Lasting", "not_reached": "Not reached"}

_FOLLOWS_A_FAILURE = (Reason.NEEDS_STEP, Reason.NOT_REACHED)
_QUOTED = 100
"""How many characters of an error a step's explanation is sure to hold."""


class FindingChange(Record):
    state: State
    finding: Finding
    """The finding as the newer runs report it, or else as the older ones do."""
    old: Share
    new: Share
    """`old` and `new` are the share of each side's runs that have it."""
    uncovered: bool = False
    """It is new only because an earlier fault hid it from the older runs."""
    regressed: bool = False
    """Set later by the whole comparison, which knows what may be chance."""

    @property
    def is_new_failure(self) -> bool:
        return self.state == "new" and self.finding.fails and not self.uncovered


class _Sight(Enum):
    """What another run shows of a finding."""

    SAME = auto()
    GONE = auto()
    """The run got past its place without it, or that place is no longer on the page."""
    HIDDEN = auto()
    """Another fault stopped the run before its place."""
    UNTESTED = auto()


class _Position(NamedTuple):
    """A line within a step, counted from both ends, since an edit shifts it from only one of them."""

    from_start: int
    from_end: int

    def is_before(self, other: "_Position") -> bool:
        return self.from_start <= other.from_start and self.from_end > other.from_end


class _Origin(NamedTuple):
    """Where a finding is among a run's steps, by their indices."""

    written_in: int
    position: _Position
    met_in: int
    """The step that ran into it: a later one, if it is written in a saved file."""


def finding_changes(old: Sequence[Scorecard], new: Sequence[Scorecard]) -> list[FindingChange]:
    """Returns how each finding changed, the newer runs' first. Findings about the reader or no page are left out."""
    changes = []
    for finding, card, now in _distinct_findings(new):
        sights = [_look_up(finding, card, other) for other in old]
        was = Share(sights.count(_Sight.SAME), len(old))
        state: State = "lasting" if was.hits else "new"
        changes.append(
            FindingChange(state=state, finding=finding, old=was, new=now, uncovered=set(sights) == {_Sight.HIDDEN})
        )
    for finding, card, was in _distinct_findings(old):
        sights = [_look_up(finding, card, other) for other in new]
        if _Sight.SAME not in sights:
            state = "fixed" if _Sight.GONE in sights else "not_reached"
            changes.append(FindingChange(state=state, finding=finding, old=was, new=Share(0, len(new))))
    return changes


def _distinct_findings(cards: Sequence[Scorecard]) -> list[tuple[Finding, Scorecard, Share]]:
    """Returns each finding once, with the first run that has it and the share of runs that do."""
    seen: dict[Identity, list[tuple[Finding, Scorecard]]] = {}
    for card in cards:
        for identity, finding in identified(card).items():
            if finding.page and finding.blame != "reader":
                seen.setdefault(identity, []).append((finding, card))
    return [(*sightings[0], Share(len(sightings), len(cards))) for sightings in seen.values()]


def _look_up(finding: Finding, card: Scorecard, other: Scorecard) -> _Sight:
    """Returns what the run `other` shows of a finding of `card`."""
    if origin := _origin_of(finding, card):
        return _look_among_steps(finding, origin, card, other)
    page = page_identity(finding.page or "", card)
    if any(
        page_identity(each.page or "", other) == page
        and _has_same_quote(each, finding)
        and (each.fails if finding.fails else each.kind == finding.kind)
        for each in other.findings
    ):
        return _Sight.SAME
    counterparts, line = _counterparts(_step_keys(card), _step_keys(other)), finding.line or 0
    for at, step in enumerate(card.steps):
        is_about_it = step.page == finding.page and step.line <= line <= step.end_line
        if is_about_it and at in counterparts and not other.steps[counterparts[at]].worked:
            return _Sight.UNTESTED
    # No step can show that it is gone, so we require a changed page and a run that finished.
    text, other_text = (_page_hashes(each).get(page) for each in (card, other))
    is_rechecked = other_text != text or finding.kind == "dead_link"
    return _Sight.GONE if other_text and is_rechecked and other.status != "invalid" else _Sight.UNTESTED


def _look_among_steps(finding: Finding, origin: _Origin, card: Scorecard, other: Scorecard) -> _Sight:
    counterparts = _counterparts(_step_keys(card), _step_keys(other))
    if origin.written_in not in counterparts:
        page = page_identity(finding.page or "", card)
        return _Sight.GONE if any(key.page == page for key in _step_keys(other)) else _Sight.UNTESTED
    met = [(each, its) for each in other.findings if (its := _origin_of(each, other))]
    there = [(each, its.position) for each, its in met if its.written_in == counterparts[origin.written_in]]
    for each, position in there:
        is_as_blocked = (each.blame == "environment") == (finding.blame == "environment")
        if is_as_blocked and (_has_same_quote(each, finding) or position == origin.position):
            return _Sight.SAME
    if failures := [position for each, position in there if each.fails]:
        if all(origin.position.is_before(failure) for failure in failures):
            return _Sight.GONE
        return _Sight.HIDDEN if any(failure.is_before(origin.position) for failure in failures) else _Sight.UNTESTED
    if origin.met_in not in counterparts:
        return _Sight.UNTESTED
    endings = {each.kind for each, its in met if each.fails and its.met_in == counterparts[origin.met_in]}
    # Wrong output means that the step ran to its end.
    if endings == {"wrong_output"} and finding.kind != "wrong_output":
        return _Sight.GONE
    return _sight_from_outcome(finding, card.steps[origin.met_in], other.steps[: counterparts[origin.met_in] + 1])


def _sight_from_outcome(finding: Finding, step: StepResult, other_steps: Sequence[StepResult]) -> _Sight:
    """Decides from the other run's steps, given up to the counterpart of `step`, whether the finding is gone."""
    *earlier, other = other_steps
    if other.outcome == "passed" or (other.worked and finding.kind != "wrong_output"):
        return _Sight.GONE
    if other.outcome == "failed":
        return _Sight.SAME if other.explanation == step.explanation else _Sight.HIDDEN
    is_unchanged = (step.text, step.end_line - step.line) == (other.text, other.end_line - other.line)
    is_cut_off = other.is_untested and (is_unchanged or other.reason in _FOLLOWS_A_FAILURE)
    return _Sight.HIDDEN if is_cut_off and any(each.outcome == "failed" for each in earlier) else _Sight.UNTESTED


def _origin_of(finding: Finding, card: Scorecard) -> _Origin | None:
    """Finds the step that holds a finding, and the step that ran into it. None if no step did."""
    line, steps = finding.line or 0, dict(enumerate(card.steps))
    above = [at for at, step in steps.items() if step.page == finding.page and step.line <= line]
    if not above:
        return None
    # The nearest above, since a step's shown output lies below its end.
    written_in = max(above, key=lambda at: (steps[at].line, not steps[at].worked))
    later = {at: step for at, step in steps.items() if at >= written_in and not step.worked}
    telling = [words for words in (one_line(finding.error.partition("\n")[0])[:_QUOTED], finding.summary) if words]
    met_in = [at for at, step in later.items() if any(words in one_line(step.explanation) for words in telling)]
    if finding.fails:
        failed = [at for at, step in later.items() if step.outcome == "failed"]
        met_in = [at for at in met_in if at in failed] or failed or [written_in]
    position = _Position(line - steps[written_in].line, steps[written_in].end_line - line)
    return _Origin(written_in, position, met_in[0]) if met_in else None


def _has_same_quote(one: Finding, other: Finding) -> bool:
    return one_line(one.quote) == one_line(other.quote)


def _page_hashes(card: Scorecard) -> dict[str, str]:
    return {page_identity(page, card): digest for page, digest in card.provenance.page_hashes.items()}


class _StepKey(NamedTuple):
    page: str
    kind: str
    text: str


def _step_keys(card: Scorecard) -> tuple[_StepKey, ...]:
    return tuple(_StepKey(page_identity(step.page, card), step.kind, step.text) for step in card.steps)


@lru_cache(maxsize=64)
def _counterparts(steps: tuple[_StepKey, ...], others: tuple[_StepKey, ...]) -> dict[int, int]:
    """Maps each step's index to that of the same step among `others`, even if it was edited or moved."""
    edits = SequenceMatcher(None, steps, others, autojunk=False).get_opcodes()
    pairs = {i + n: j + n for tag, i, end, j, _ in edits if tag == "equal" for n in range(end - i)}

    def pair_up(indices: range, candidates: range, likeness: float) -> None:
        for at in (at for at in indices if at not in pairs):
            taken = set(pairs.values())
            free = {
                others[n].text: n for n in reversed(candidates) if n not in taken and others[n][:2] == steps[at][:2]
            }
            if closest := get_close_matches(steps[at].text, free, 1, likeness):
                pairs[at] = free[closest[0]]

    pair_up(range(len(steps)), range(len(others)), likeness=1)
    # The closest first, so that a step which was added beside an edited one does not take its place.
    for likeness in (0.8, 0.5, 0):
        for _, start, end, other_start, other_end in edits:
            pair_up(range(start, end), range(other_start, other_end), likeness)
    return pairs

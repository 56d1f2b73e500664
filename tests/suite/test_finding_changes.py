import pytest

from auditor.reasons import Reason
from auditor.suite.finding_changes import finding_changes
from tests.support.suites import card, defect, failure, step, unverified

EDITED = {"page_hashes": {"quickstart.md": "b"}}
INSTALL, CUT_OFF = "pip install acme", {"outcome": "not_tested", "reason": Reason.NEEDS_STEP}


def run(*steps, **findings):
    """Each keyword is a finding's quote."""
    named = tuple(finding.model_copy(update={"quote": quote}) for quote, finding in findings.items())
    return card(steps=steps, findings=named)


def marks(old, new):
    changes = finding_changes([old], [new])
    return {change.finding.quote: "uncovered" if change.uncovered else change.state for change in changes}


def block(fault, *, line=10, length=6, **finding):
    """A page whose one block fails at its line `fault`, counting from 0."""
    return run(
        step(line, "import acme", "failed", end_line=line + length - 1),
        **{name: each.model_copy(update={"line": line + fault}) for name, each in finding.items()},
    )


BAD_INSTALL = run(step(3, "pip install acmee", "failed"), step(**CUT_OFF), install=defect(line=3))
BAD_EXAMPLE = run(step(3, INSTALL), step(outcome="failed"), example=defect())


def test_a_fault_behind_an_earlier_one_is_not_reached():
    assert marks(BAD_EXAMPLE, BAD_INSTALL) == {"install": "new", "example": "not_reached"}


def test_mending_a_fault_uncovers_the_next():
    assert marks(BAD_INSTALL, BAD_EXAMPLE) == {"install": "fixed", "example": "uncovered"}


def test_a_step_that_is_added_beside_a_mended_one_and_fails_is_new():
    added = run(step(3, "acme login", "failed"), step(4, INSTALL), step(8, **CUT_OFF), login=failure(line=3))
    assert marks(BAD_INSTALL, added) == {"install": "fixed", "login": "new"}


@pytest.mark.parametrize(
    ("outcome", "mark"),
    [
        ("passed", "fixed"),
        ("not_compared", "fixed"),
        ("blocked", "not_reached"),
        ("not_tested", "not_reached"),
        ("not_applicable", "not_reached"),
    ],
)
def test_only_a_step_that_worked_shows_a_fix(outcome, mark):
    assert marks(BAD_EXAMPLE, run(step(3, INSTALL), step(9, "acme.start()", outcome))) == {"example": mark}


def test_wrong_output_is_not_fixed_by_going_uncompared():
    wrong = run(step(outcome="failed"), shown=defect(kind="wrong_output", line=12))
    assert marks(wrong, run(step(outcome="not_compared"))) == {"shown": "not_reached"}


def test_a_step_that_was_removed_is_fixed_but_not_one_on_a_page_that_went_unread():
    assert marks(BAD_EXAMPLE, run(step(3, INSTALL))) == {"example": "fixed"}
    elsewhere = run(step(3, INSTALL), step(page="more.md", outcome="failed"), more=defect(page="more.md"))
    assert marks(elsewhere, run(step(3, INSTALL))) == {"more": "not_reached"}


def test_a_failure_that_comes_to_be_proven_lasts():
    assert marks(block(2, same=failure()), block(2, line=14, same=defect())) == {"same": "lasting"}


def test_a_failure_that_was_too_doubtful_to_count_lasts():
    doubted = step(outcome="not_tested", explanation="it failed, perhaps because of how we ran it: NameError")
    assert marks(run(doubted, example=failure(fails=False)), BAD_EXAMPLE) == {"example": "lasting"}


def test_an_opinion_does_not_excuse_a_step_that_begins_to_fail():
    opinion = run(step(3, INSTALL), step(), example=defect(proven=False))
    assert [change.is_new_failure for change in finding_changes([opinion], [BAD_EXAMPLE])] == [True]


def test_a_step_that_was_untested_for_no_fault_and_now_fails_is_new():
    assert marks(unverified("blocked"), BAD_EXAMPLE) == {"example": "new"}


def test_the_same_command_failing_at_another_place_is_new():
    first = run(step(3, outcome="failed"), step(5, INSTALL), step(**CUT_OFF), again=defect(line=3))
    second = run(step(3), step(5, INSTALL), step(outcome="failed"), again=defect())
    assert [(c.state, c.finding.line) for c in finding_changes([second], [first])] == [("new", 3), ("not_reached", 7)]


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (block(4, other=defect()), {"old": "fixed", "other": "uncovered"}),
        (block(5, length=7, other=defect()), {"old": "fixed", "other": "uncovered"}),
        (block(1, other=defect()), {"old": "not_reached", "other": "new"}),
        (block(3, length=9, other=defect()), {"old": "not_reached", "other": "new"}),
        (block(2, other=defect()), {"other": "lasting"}),
    ],
    ids=["later", "later, with a line added", "earlier", "among lines added above", "the same line, reworded"],
)
def test_within_a_block_the_earlier_fault_hides_the_later(new, expected):
    assert marks(block(2, old=defect()), new) == expected


def test_a_fault_in_a_saved_file_is_judged_by_the_step_that_runs_it():
    saved, runs = step(6, "app.py", kind="file", end_line=9), {"line": 14, "text": "python app.py"}
    old = run(step(3, INSTALL), saved, step(**runs, outcome="failed", explanation="NameError"), example=defect())
    assert marks(old, run(step(3, INSTALL), saved, step(**runs))) == {"example": "fixed"}
    assert marks(old, run(step(3, INSTALL), saved, step(**runs, **CUT_OFF))) == {"example": "not_reached"}


def test_an_opinion_that_is_not_repeated_is_fixed_only_if_its_page_changed():
    opinion = card(findings=(defect(proven=False, kind="ambiguous"),))
    assert marks(opinion, card()) == {"acme.go()": "not_reached"}
    assert marks(opinion, card(about=EDITED)) == {"acme.go()": "fixed"}


def test_an_opinion_of_a_step_is_not_fixed_while_the_step_goes_untested():
    opinion = run(step(), example=defect(proven=False))
    assert marks(opinion, card(steps=(step(outcome="not_tested"),), about=EDITED)) == {"example": "not_reached"}


def test_wrong_output_hides_no_crash_in_a_saved_file():
    saved, runs = step(6, "app.py", kind="file", end_line=9), {"line": 14, "text": "python app.py", "outcome": "failed"}
    wrong = run(saved, step(**runs, explanation="2"), shown=defect(kind="wrong_output", line=18, error="2"))
    crash = run(saved, step(**runs, explanation="NameError"), crash=defect())
    assert marks(wrong, crash) == {"crash": "new", "shown": "not_reached"}
    assert marks(crash, wrong) == {"crash": "fixed", "shown": "uncovered"}

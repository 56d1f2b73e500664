import pytest

from auditor.scorecard import Assertion
from auditor.stops import Stop
from tests.support.suites import card, defect, failure, results, step, unverified

PASS, FAIL, INVALID = card(), card("incomplete", 60), card("invalid")
SEEN = card(steps=(step(3, "pip install acme"), step()))
AVOIDED = card(steps=(step(3, "pip install acme"), step(outcome="not_tested", main_path=False)))
FAILING = card(score=79, findings=(failure(),), steps=(step(3, "pip install acme"), step(outcome="failed")))


def broke(kind, description):
    return card(assertions=(Assertion(kind=kind, description=description, passed=False, detail=""),))


def test_invalid_runs_are_counted_apart_and_never_averaged_in():
    [cell] = results(PASS, card(score=90, tokens=3000), FAIL, card("invalid", tokens=50_000)).summary.cells
    assert (cell.passed, cell.valid, cell.invalid) == (2, 3, 1)
    assert cell.pass_rate.pass_k == pytest.approx((2 / 3, 1 / 3, 0))
    assert (cell.score.median, cell.score.low, cell.score.high, cell.tokens.high) == (90, 60, 100, 3000)
    assert (cell.spent.tokens, cell.spent.usd) == (55_000, 0.55)


def test_a_finding_is_counted_once_for_each_run_that_has_it():
    twice = card(findings=(defect(), defect(line=20)))
    [cell] = results(twice, card(findings=(defect(kind="missing_prerequisite"),)), PASS).summary.cells
    assert [(tally.finding.line, len(tally.runs)) for tally in cell.findings] == [(7, 2), (20, 1)]


@pytest.mark.parametrize(
    ("suite", "code"),
    [
        (results(PASS, PASS), 0),
        (results(PASS, INVALID), 0),
        (results(PASS, FAIL), 2),
        (results(PASS, FAIL, gate={"min_pass_rate": 50}), 0),
        (results(PASS, FAIL, FAIL, gate={"min_pass_rate": 50}), 2),
        (results(PASS, card(findings=(defect(),))), 4),
        (results(PASS, card(findings=(defect(proven=False),))), 0),
        (results(PASS, broke("ran", "ran pip")), 4),
        (results(PASS, PASS, card(score=80), gate={"fail_under": 90}), 0),
        (results(good=[PASS], weak=[card(score=80)], gate={"fail_under": 90}), 4),
        (results(good=[PASS], dead=[INVALID]), 3),
        (results(good=[PASS], keyless=[], skips={"keyless": "no key"}), 3),
        (results(good=[PASS, PASS], capped=[PASS]), 3),
        (results(dead=[INVALID], bad=[card(findings=(defect(),))]), 4),
        (results(good=[PASS], no_docs=[FAIL], gate={"fail_under": 90}), 0),
        (results(good=[PASS], no_docs=[]), 0),
        (results(no_docs=[PASS]), 3),
    ],
)
def test_the_exit_code_is_a_release_gates(suite, code):
    assert suite.summary.exit_code == code


@pytest.mark.parametrize(
    ("runs", "verdict", "code"),
    [
        ([SEEN] * 9 + [FAILING], "fails", 4),
        ([SEEN] * 9 + [unverified()], "not_verified", 3),
        ([SEEN] * 9 + [unverified("blocked")], "not_verified", 3),
        ([SEEN] * 9 + [card("incomplete", 60, verdict="not_verified")], "not_verified", 3),
        ([SEEN, card("invalid", stop=Stop.NO_CREDIT)], "not_verified", 3),
        ([unverified(), FAILING], "fails", 4),
        ([SEEN, FAIL], "passed", 0),
        ([FAIL], "passed", 2),
        ([INVALID], "not_verified", 3),
    ],
)
def test_no_pass_rate_averages_a_verdict_away(runs, verdict, code):
    summary = results(*runs, gate={"min_pass_rate": 50}).summary
    assert (summary.verdict, summary.cells[0].verdict, summary.exit_code) == (verdict, verdict, code)


@pytest.mark.parametrize(
    ("attempts", "verdict"),
    [
        ((INVALID, SEEN), "passed"),
        ((INVALID, INVALID, INVALID), "passed"),
        ((unverified("blocked"), SEEN), "passed"),
        ((unverified("blocked"), AVOIDED), "not_verified"),
        ((unverified("blocked"), FAILING), "fails"),
    ],
)
def test_a_retry_clears_an_outage_and_a_blocked_step_only_by_running_it(attempts, verdict):
    assert results(SEEN, attempts).summary.verdict == verdict


def test_a_cell_has_the_worst_outcome_of_each_step():
    def example(*runs):
        tally = results(*runs).summary.cells[0].steps[1]
        return tally.step.outcome, tally.runs

    assert example(SEEN, FAILING, unverified(), FAILING) == ("failed", 2)
    assert example(SEEN, unverified()) == ("not_tested", 1)
    assert example(AVOIDED, SEEN) == ("passed", 1)


def test_a_cell_says_how_many_runs_were_not_verified_and_why():
    [cell] = results(SEEN, unverified(), INVALID, SEEN).summary.cells
    assert (cell.verdicts, cell.left_out) == ({"passed": 2, "not_verified": 1}, 1)
    assert cell.objection == "In 1 of 3 runs: Line 7 was not tested: it needs a key."


def test_failed_assertions_are_grouped_by_kind_across_cells():
    one, other = [broke("read_pages", "read a"), broke("ran", "ran x")], [broke("ran", "ran y"), PASS]
    groups = results(one=one, other=other).summary.assertion_failures
    assert [(g.kind, len(g.runs), g.descriptions) for g in groups] == [
        ("ran", 2, ("ran x", "ran y")),
        ("read_pages", 1, ("read a",)),
    ]


def test_only_tools_that_some_arms_lack_are_shown_with_how_often_each_arm_chose_them():
    plain, with_server = card(tool_use={"run": 2}), card(tool_use={"run": 1, "acme_search": 3})
    choices = results(a=[plain, plain], b=[with_server, plain], literal=[PASS, PASS]).summary.tool_choices
    assert [(c.tool, c.arm, c.runs_using, c.valid, c.calls) for c in choices] == [
        ("acme_search", "a", 0, 2, 0),
        ("acme_search", "b", 1, 2, 3),
    ]

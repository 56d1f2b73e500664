import random

import pytest

from auditor.scorecard import Assertion
from auditor.suite.comparison import compare_results
from auditor.suite.comparison_wording import sentences, verdict
from tests.support.suites import card, defect, failure, results, step, unverified

PASS, FAIL = card(), card("incomplete", 60)
EDITED = {"page_hashes": {"quickstart.md": "b"}}
LITERAL = {"reader": "literal"}


def compare(old, new):
    old, new = (results(*side) if isinstance(side, list) else side for side in (old, new))
    return compare_results(old, new, token_tolerance=20)


def asserting(passed, **fields):
    return card(assertions=(Assertion(kind="ran", description="ran pip", passed=passed, detail=""),), **fields)


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ([PASS] * 5, [FAIL] * 5, 4),
        ([FAIL] * 5, [PASS] * 5, 0),
        ([PASS], [FAIL], 0),
        ([card(about=LITERAL)], [card("incomplete", about=LITERAL)], 4),
        ([PASS], [card(findings=(defect(),), about=EDITED)], 4),
        ([PASS], [card(findings=(failure(),), about=EDITED)], 4),
        ([PASS], [card(findings=(defect(),))], 3),
        ([PASS] * 5, [card(findings=(defect(),))] * 5, 4),
        ([PASS], [card(findings=(defect(proven=False),), about=EDITED)], 0),
        ([PASS] * 5, [card(tokens=1300)] * 5, 4),
        ([PASS] * 5, [card(tokens=1200)] * 5, 0),
        ([PASS], [card(tokens=5000)], 0),
        ([asserting(True)] * 5, [asserting(False)] * 5, 4),
        ([PASS], [card("invalid")], 3),
        ([card("invalid")], [PASS], 3),
        (results(a=[PASS] * 5, no_docs=[PASS] * 5), results(a=[PASS] * 5, no_docs=[FAIL] * 5), 0),
        (results(a=[PASS], b=[PASS]), results(a=[PASS], b=[]), 3),
    ],
)
def test_only_what_is_more_than_noise_is_a_regression(old, new, code):
    assert compare(old, new).exit_code == code


@pytest.mark.parametrize(
    ("old", "new", "code", "tone", "headline"),
    [
        ([PASS], [unverified()], 3, "warning", "Passed → Not verified: a regression cannot be ruled out"),
        ([PASS] * 2, [PASS, unverified()], 3, "warning", "Passed → Not verified: a regression cannot be ruled out"),
        ([unverified()], [PASS], 0, "good", "Not verified → Passed: no regression shown"),
        (
            [card(findings=(defect(),))],
            [card(findings=(defect(),))],
            0,
            "warning",
            "Fails → Fails: no regression shown",
        ),
        (
            results(a=[PASS]),
            results(a=[PASS], b=[card(findings=(failure(),))]),
            3,
            "warning",
            "Passed → Fails: a regression cannot be ruled out",
        ),
    ],
)
def test_the_verdicts_lead_and_only_a_pass_is_green(old, new, code, tone, headline):
    comparison = compare(old, new)
    assert (comparison.exit_code, *verdict(comparison)[:2]) == (code, tone, headline)


def test_a_step_that_breaks_in_the_replay_is_no_chance_of_the_agents():
    broken = card(findings=(failure(),), steps=(step(outcome="failed", tested_by="replay"),))
    assert compare([card(steps=(step(),))], [broken]).exit_code == 4


def test_too_few_runs_are_answered_with_how_many_it_would_take():
    [cell] = compare([PASS] * 2, [FAIL] * 2).cells
    assert list(sentences(cell))[1][1] == (
        "Runs completed: 2/2 → 0/2, which may be noise (p = 0.17). It would take about 4 runs a side to tell."
    )


def test_a_finding_lasts_although_its_line_and_site_have_changed():
    preview = "https://preview.example/start"
    old = card(findings=(defect(), defect(quote="old()", line=9)))
    moved = (defect(page=preview, line=12), defect(page=preview, quote="new()"))
    [cell] = compare([old], [card(findings=moved, about={"page_hashes": {preview: "b"}})]).cells
    states = {change.finding.quote: change.state for change in cell.findings}
    assert states == {"acme.go()": "lasting", "old()": "fixed", "new()": "new"}


def test_what_differed_leaves_out_what_an_agent_installed_by_chance():
    old = card(about={"installed_versions": {"acme": "1.0", "rich": "14"}})
    new = card(about={"installed_versions": {"acme": "2.0", "six": "1"}, "model": "other", "image": "node"} | EDITED)
    [cell] = compare(results(first=[old]), results(second=[new])).cells
    assert {each.what for each in cell.differences} == {"package acme", "model", "image", "text of the entry page"}


def test_cells_are_paired_only_where_there_is_no_choice():
    comparison = compare(results(same=[PASS], old=[PASS]), results(same=[PASS], new=[PASS], newer=[PASS]))
    assert [cell.title for cell in comparison.cells] == ["Acme (same)"]
    assert len(comparison.not_compared) == 3
    assert len(compare(results(same=[PASS], old=[PASS]), results(same=[PASS], new=[PASS])).cells) == 2


def false_alarm_rate(runs, cells, trials):
    """Each trigger varies by chance alone: completion, a proven defect, an assertion, and widely spread tokens."""
    chance = random.Random(runs * 10 + cells)

    def one_run():
        return asserting(
            chance.random() < 0.7,
            status="complete" if chance.random() < 0.6 else "incomplete",
            findings=(defect(),) if chance.random() < 0.25 else (),
            tokens=round(chance.lognormvariate(9, 1)),
        )

    population = [one_run() for _ in range(500)]

    def side():
        return results(**{f"arm{number}": chance.choices(population, k=runs) for number in range(cells)})

    return sum(compare(side(), side()).exit_code == 4 for _ in range(trials)) / trials


@pytest.mark.parametrize(("runs", "cells"), [(1, 1), (5, 1), (15, 1), (5, 3)])
def test_identical_arms_raise_a_false_alarm_one_time_in_twenty_at_most(runs, cells):
    assert false_alarm_rate(runs, cells, trials=300) <= 0.05

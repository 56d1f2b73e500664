from auditor.journey.run_events import CheckRan, ReaderStopped, RunEnded, SandboxClosed
from auditor.reports.markdown_report import render_markdown
from auditor.stops import POLICIES, Stop
from auditor.verdict import judge
from tests.support.journeys import beginning, numbered


def test_every_way_to_stop_has_a_policy():
    assert set(POLICIES) == set(Stop)


def test_a_sandbox_whose_end_is_not_confirmed_is_named_with_the_verdict():
    unconfirmed = SandboxClosed(sandbox="reader", usd=None, problem="Job 17 may still be running")
    card = judge(numbered(beginning(), unconfirmed, RunEnded(stop=Stop.INTERRUPTED)))
    assert card.usage.sandbox_usd is None
    assert "Warning: Job 17 may still be running" in render_markdown(card).split("\n\n")[1]


def test_a_cost_cap_that_allows_no_step_gives_no_score():
    card = judge(numbered(beginning(), ReaderStopped(stop=Stop.OUT_OF_BUDGET), RunEnded(stop=Stop.OUT_OF_BUDGET)))
    assert (card.status, card.score) == ("invalid", None)


def test_a_run_with_no_docs_has_a_result_but_no_score():
    passed = CheckRan(sandbox="reader", index=0, passed=True, output="")
    card = judge(numbered(beginning(no_docs=True), passed, RunEnded(stop=Stop.FINISHED)))
    assert (card.mode, card.status, card.score) == ("no_docs", "complete", None)
    assert render_markdown(card).startswith("# Completed with no docs")

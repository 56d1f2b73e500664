import json
from xml.etree import ElementTree

import pytest

from auditor.reports.ci.badge import render_badge_json, render_badge_svg
from auditor.reports.ci.github import annotations, append_outputs, append_step_summary
from auditor.reports.ci.junit import render_junit
from auditor.reports.wording import verdict
from auditor.scorecard import Assertion
from auditor.stops import Stop
from auditor.suite.stored_results import results_of_run
from tests.support.journeys import beginning
from tests.support.suites import card, defect, failure, results, step, unverified

HOSTILE = "100%\r\n::add-mask::x <b>&]]> \x00\x1b[31m\ufffe"
NASTY = results(
    card(findings=(defect(page="a:b,c\n.md", summary=HOSTILE, error=HOSTILE, quote=HOSTILE),)), audit=HOSTILE
).summary


ASIDE = step(20, "acme.deploy()", "not_tested", main_path=False, explanation="it signs in")
PASSED = card(steps=(step(), ASIDE))
FAILS = card(score=79, findings=(failure(),), steps=(step(3), step(outcome="failed"), ASIDE))
ASSERTED = card(assertions=(Assertion(kind="ran", description="ran pip", passed=False, detail=""),))


def heads(summary):
    return [line.split("::")[1].replace("%3A", ":").replace("%2C", ",") for line in annotations(summary)]


def test_text_stays_text_in_an_annotation():
    _, finding = annotations(NASTY)
    assert finding.startswith("::error file=a%3Ab%2Cc%0A.md,line=7,title=Proven%3A broken example::100%25%0A::add-mask")
    lines = list(
        annotations(
            results(
                a=[FAILS], b=[card(steps=(ASIDE.model_copy(update={"explanation": HOSTILE}),))], audit=HOSTILE
            ).summary
        )
    )
    assert lines[-1].startswith("::error title=100%25%0A%3A%3Aadd-mask")
    assert "\n".join(lines).splitlines() == lines


def test_only_findings_against_the_docs_are_annotated_and_each_once():
    web, opinion = defect(page="https://a.example/start"), defect(proven=False, quote="other")
    run = card(score=79, findings=(opinion, defect(blame="reader", proven=False), web))
    assert heads(results(a=[run], b=[run]).summary) == [
        "error title=Fails: of 2 cells, 0 passed, 2 failed, 0 not verified. Needs work: 79/100",
        "error title=Proven: broken example",
        "warning file=quickstart.md,line=7,title=Not proven: broken example",
        "error title=Acme (a)",
        "error title=Acme (b)",
    ]


def test_annotations_give_the_verdict_then_what_failed_then_what_was_not_tested():
    assert heads(results(FAILS).summary) == [
        "error title=Fails: 1 step worked, 1 failed, 1 not tested. Needs work: 79/100",
        "error file=quickstart.md,line=7,title=Fails, cause not proven: broken example",
        "notice file=quickstart.md,line=20,endLine=20,title=Not tested",
    ]
    assert heads(results(PASSED).summary)[0].startswith("notice title=Passed: 1 step worked")
    assert list(annotations(results(unverified()).summary))[1] == (
        "::warning file=quickstart.md,line=7,endLine=7,title=Not tested"
        "::quickstart.md:7: It needs a key. It is on the main path."
    )


def test_the_outputs_of_a_suite_are_its_worst_cells(tmp_path):
    append_outputs(tmp_path / "outputs", results(a=[PASSED], b=[FAILS], audit=HOSTILE).summary)
    assert (tmp_path / "outputs").read_text().splitlines() == [
        "verdict=fails",
        "headline=Fails: of 2 cells, 1 passed, 1 failed, 0 not verified. Needs work: 79/100",
        "score=79",
        "steps-worked=1",
        "steps-failed=1",
        "steps-not-tested=1",
    ]


def test_junit_has_a_case_for_each_step_after_the_verdict():
    cases = ElementTree.fromstring(render_junit(results(FAILS).summary)).findall(".//testcase")
    assert [(case.get("name"), case.get("line"), [part.tag for part in case][:1]) for case in cases] == [
        ("the gate", None, ["failure"]),
        ("broken example at quickstart.md:7", "7", ["failure"]),
        ("quickstart.md:20: acme.deploy()", "20", ["skipped"]),
        ("quickstart.md:3: acme.go()", None, []),
    ]
    assert cases[0][0].get("message").startswith("Fails: 1 step worked, 1 failed, 1 not tested.")
    assert cases[2][0].get("message") == "Not tested. It signs in."


@pytest.mark.parametrize(
    ("run", "code", "message", "colour"),
    [
        (PASSED, 0, "Passed, 100/100", "green"),
        (card(score=None, mode="check"), 0, "Passed", "green"),
        (FAILS, 4, "Fails, 79/100", "red"),
        (FAILS.model_copy(update={"mode": "check", "score": None}), 2, "Fails", "red"),
        (card(score=None, mode="check", findings=(defect(),)), 4, "Fails", "red"),
        (card("incomplete", 40, findings=(defect(),)), 2, "Fails, 40/100", "red"),
        (card("incomplete", 60), 2, "Passed, 60/100, task not completed", "red"),
        (card("incomplete", 60, verdict="not_verified"), 2, "Not verified", "red"),
        (card(score=95, fail_under=96), 4, "Passed, 95/100, score too low", "red"),
        (ASSERTED, 4, "Passed, 100/100, assertion failed", "red"),
        (unverified(), 3, "Not verified", "lightgrey"),
        (unverified(findings=(defect(),), stop=Stop.MODEL_REFUSED), 3, "Not verified", "lightgrey"),
        (card("invalid"), 3, "Not verified", "lightgrey"),
        (card("invalid", stop=Stop.READER_UNAVAILABLE), 3, "Not verified", "lightgrey"),
        (unverified(stop=Stop.INTERRUPTED), 130, "Not verified", "lightgrey"),
        (card(score=None, mode="no_docs", verdict="not_verified"), 0, "Not verified", "lightgrey"),
        (card("incomplete", None, mode="no_docs", verdict="not_verified"), 2, "Not verified", "red"),
    ],
)
def test_a_single_runs_files_agree_with_its_exit_code_and_its_headline(run, code, message, colour):
    summary = results_of_run(run, beginning(no_docs=run.mode == "no_docs").audit).summary
    badge, junit = json.loads(render_badge_json(summary)), ElementTree.fromstring(render_junit(summary))
    assert (run.exit_code(), summary.exit_code, badge["message"], badge["color"]) == (code, code, message, colour)
    assert (junit.get("failures") != "0" or junit.get("errors") != "0") is (code != 0)
    level, _, title = heads(summary)[0].partition(" title=")
    assert level == ("error" if code else "notice")
    assert run.mode == "no_docs" or title == verdict(run).headline


def test_text_stays_text_in_junit():
    failure = ElementTree.fromstring(render_junit(NASTY)).find(".//testcase[@line='7']/failure")
    assert "::add-mask::x <b>&]]>" in failure.text


def test_junit_is_red_wherever_the_gate_is():
    arms = {"good": [card()], "bad": [card("incomplete")], "dead": [card("invalid")], "keyless": []}
    root = ElementTree.fromstring(render_junit(results(**arms, no_docs=[card("incomplete")]).summary))
    assert [suite[0][0].tag for suite in root] == ["system-out", "failure", "error", "error", "skipped"]
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["5", "1", "2", "1"]
    assert ElementTree.fromstring(render_junit(results(no_docs=[card()]).summary)).get("errors") == "1"


@pytest.mark.parametrize(
    ("suite", "message", "colour"),
    [
        (results(a=[card()], b=[card(score=92)], no_docs=[card("incomplete", 60)]), "Passed, 92/100", "green"),
        (results(card(score=85)), "Passed, 85/100", "orange"),
        (results(card(), card(), card("incomplete", 60)), "Passed, 60/100, task not completed", "red"),
        (results(PASSED, PASSED, FAILS), "Fails, 79/100", "red"),
        (results(PASSED, PASSED, unverified()), "Not verified", "lightgrey"),
        (results(a=[card()], b=[]), "Not verified", "lightgrey"),
        (results(a=[card(score=None)], b=[card(score=85)]), "Passed, 85/100", "orange"),
    ],
)
def test_the_badge_shows_the_weakest_cell_and_is_green_only_on_a_pass(suite, message, colour):
    badge = json.loads(render_badge_json(suite.summary))
    assert badge == {"schemaVersion": 1, "label": "agent readiness", "message": message, "color": colour}
    assert message in "".join(ElementTree.fromstring(render_badge_svg(suite.summary)).itertext())


def test_a_report_too_long_for_github_keeps_its_verdict(tmp_path):
    append_step_summary(tmp_path / "step.md", "# Fails\n\n" + "x" * 2_000_000)
    assert (tmp_path / "step.md").read_text().startswith("# Fails\n\nThe report is too long")

"""The terminal, report.md and report.html, read as a person would read them."""

import io
import signal
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from rich.console import Console

from auditor.reports import wording
from auditor.reports.folder import read_scorecard
from auditor.reports.html import render_html
from auditor.reports.markdown_report import render_markdown
from auditor.reports.terminal_report import show_scorecard
from auditor.scorecard import Assertion, Check, Coverage, Finding, Skipped
from tests.support.browser import HOSTILE
from tests.support.journeys import beginning, numbered
from tests.support.scorecards import scorecard, step

FORMAT_1_RUNS = sorted((Path(__file__).parents[1] / "formats/1/suite/runs").iterdir())


def in_the_terminal(card):
    out = Console(file=io.StringIO(), width=1000)
    show_scorecard(out, card, Path("absent"))
    return " ".join(out.file.getvalue().replace("│", "").split())


def markdown_soup(card):
    return BeautifulSoup(MarkdownIt().enable("table").render(render_markdown(card)), "html.parser")


def html_soup(card):
    soup = BeautifulSoup(render_html(card, numbered(beginning())), "html.parser")
    for around in soup.select("head, .brand, .title, .dial, nav"):
        around.decompose()
    return soup


def words(soup):
    return " ".join(soup.get_text().split())


@pytest.fixture(params=["terminal", "markdown", "html"])
def shown(request):
    return {
        "terminal": in_the_terminal,
        "markdown": lambda card: words(markdown_soup(card)),
        "html": lambda card: words(html_soup(card)),
    }[request.param]


def untested(line, explanation="it is a fragment", **fields):
    return step(line, f"make {line}", "not_tested", explanation=explanation, **fields)


def in_order(text, *parts):
    positions = [text.index(part) for part in parts]
    return positions == sorted(positions)


def test_the_verdict_leads_and_counts_neither_alternatives_nor_saved_files(shown):
    steps = [step(1), step(2, kind="file"), step(3, outcome="not_applicable"), step(4, outcome="failed"), untested(5)]
    card = scorecard(*steps, verdict="fails", mode="audit", score=79)
    assert shown(card).startswith("Fails: 1 step worked, 1 failed, 1 not tested. Needs work: 79/100")


def test_what_was_not_tested_follows_the_findings_with_the_main_path_first(shown):
    card = scorecard(
        untested(5),
        step(7, "date", "not_compared", explanation="it varies"),
        untested(9, "it needs a key", page="keys.md", main_path=True, settled_by='fill = "demo"'),
        findings=(Finding(kind="dead_link", blame="docs", summary="The link is dead."),),
        checks=(Check(criterion="the app runs", command="true", passed=True, passed_before=False),),
    )
    text = shown(card)
    assert in_order(
        text,
        *("The link is dead.", "Not tested (2)", "keys.md:9", "main path", "it needs a key", 'fill = "demo"'),
        *("quickstart.md:5", "it is a fragment", "Output not compared (1)", "quickstart.md:7", "it varies"),
        "the app runs",
    )
    assert text.count("main path") == text.count(wording.SETTLED_BY) == 1


def test_two_hundred_untested_steps_are_folded_and_none_is_lost():
    card = scorecard(*(untested(line, main_path=line > 180) for line in range(1, 201)))
    assert in_the_terminal(card).count("it is a fragment") == 5
    assert "The report lists 195 more, 15 of them on the main path." in in_the_terminal(card)
    for soup in markdown_soup(card), html_soup(card):
        assert words(soup).count("it is a fragment") == 200
        assert words(soup.details).count("it is a fragment") >= 190


def test_an_untested_step_stays_text_in_markdown():
    soup = markdown_soup(scorecard(step(1, HOSTILE, "not_tested", explanation=HOSTILE, settled_by=f"```\n{HOSTILE}")))
    assert not soup.select("img, script, a")
    assert words(soup.li).count(HOSTILE) == 3


@pytest.mark.parametrize(
    ("testers", "sentence"),
    [(["replay", "reader"], "The agent tested 1 step that the replay did not."), (["reader"], "Nothing was replayed")],
)
def test_what_rests_on_the_agent_alone_is_said(shown, testers, sentence):
    assert sentence in shown(scorecard(*(step(1, tested_by=tester) for tester in testers)))


@pytest.mark.parametrize(
    ("fields", "tone"),
    [
        ({}, "good"),
        ({"verdict": "fails"}, "bad"),
        ({"verdict": "not_verified", "status": "invalid"}, "neutral"),
        ({"verdict": "not_verified", "status": "incomplete", "score": 60}, "neutral"),
        ({"status": "incomplete", "score": 60}, "warning"),
        ({"score": 90, "fail_under": 95}, "warning"),
        ({"score": 100, "assertions": (Assertion(kind="k", description="", passed=False, detail=""),)}, "warning"),
    ],
)
def test_not_verified_is_grey_and_only_exit_0_is_green(fields, tone):
    card = scorecard(step(1), **fields)
    assert html_soup(card).select_one(".verdict")["class"][-1] == tone
    assert (tone == "good") == (card.exit_code() == 0)


@pytest.mark.parametrize("folder", FORMAT_1_RUNS, ids=lambda folder: folder.name)
def test_a_scorecard_of_format_1_is_shown_whole(shown, folder):
    skipped = Skipped(page="old.md", line=4, text="acme login", reason="it signs in")
    card = read_scorecard(folder).model_copy(update={"coverage": Coverage(ran=2, total=3, skipped=(skipped,))})
    text = shown(card)
    assert text.startswith(wording.VERDICTS[card.verdict])
    assert "Ready" not in text
    assert in_order(text, *(finding.place for finding in card.findings), "Not tested (1)", "old.md:4", "it signs in")


def test_an_interrupted_run_counts_the_whole_page_and_shows_what_was_running(cli, bubblewrap_backend):
    cli.write("page.md", "```sh\necho one\nsleep 300\necho three\n```\n")
    process = cli.start("check", "page.md", "--sandbox", "bubblewrap", "--network", "none")
    next(line for line in process.stderr if "$ sleep 300" in line)
    process.send_signal(signal.SIGINT)
    outcome = cli.finish(process)
    html = BeautifulSoup(outcome.read("report.html"), "html.parser")
    markdown = outcome.read("report.md").replace("```text", "")
    for text in outcome.stdout.replace("│", ""), markdown, html.select_one(".verdict").get_text(" "):
        assert "Not verified (interrupted): 1 step worked, 0 failed, 2 not tested" in " ".join(text.split())
        assert "It was running: sleep 300" in " ".join(text.split())
    assert "sleep 300 did not finish" in words(html.select_one("#journey"))


def test_every_report_lists_an_accepted_fault_with_its_place_and_error():
    card = scorecard(step(3), step(9, "make docs", "accepted", explanation="No rule to make target"))
    for shown in (in_the_terminal(card), words(markdown_soup(card)), words(html_soup(card))):
        listed = shown.partition("Accepted as failing (1)")[2]
        assert [part for part in ("quickstart.md:9", "make docs", "No rule to make target") if part not in listed] == []

import io

from markdown_it import MarkdownIt
from rich.console import Console

from auditor.reports.suite.suite_folder import write_suite_reports
from auditor.reports.suite.suite_markdown import render_markdown
from auditor.reports.suite.suite_terminal import show_summary
from auditor.reports.suite.suite_wording import verdict
from tests.support.browser import HOSTILE, overflows
from tests.support.suites import card, defect, results, step, unverified

RUN = card(
    score=79,
    findings=(defect(summary=HOSTILE, error=HOSTILE, suggestion=HOSTILE),),
    tool_use={HOSTILE: 1},
    steps=(step(9, HOSTILE, "blocked", explanation=HOSTILE),),
)
SUMMARY = results(
    audit=f"::stop:: [red]{HOSTILE}",
    agent=[RUN, card("incomplete", 60), card("invalid")],
    other=[card(tool_use={"run": 1})] * 3,
    keyless=[],
    skips={"keyless": HOSTILE},
).summary


def test_the_page_shows_the_panel_with_intervals_and_leads_into_each_run(tmp_path, visit):
    write_suite_reports(tmp_path, SUMMARY)
    (tmp_path / "runs/agent-2").mkdir(parents=True)
    (tmp_path / "runs/agent-2/report.html").write_text("<h1>The second run</h1>")
    page = visit((tmp_path / "report.html").as_uri(), viewport={"width": 380, "height": 800})
    assert page.locator(".result").all_inner_texts() == ["Fails", "Passed", "Not verified"]
    assert "1/2 completed (9%–91%)" in page.locator("#panel td").first.inner_text()
    assert page.locator("img, script").count() == 0
    assert not overflows(page)
    page.get_by_label("runs/agent-2: Passed, task not completed").click()
    assert page.locator("h1").inner_text() == "The second run"


def test_the_verdict_leads_and_names_the_worst_cell():
    tone, headline, detail = verdict(results(good=[card()], keyless=[unverified()], weak=[card(score=80)]).summary)
    assert (tone, headline) == ("neutral", "Not verified: of 3 cells, 2 passed, 0 failed, 1 not verified")
    assert detail.startswith(
        "The worst result is for Acme, with the reader keyless. Line 7 was not tested: it needs a key."
    )


def test_what_was_not_tested_is_listed_once_with_its_place_and_reason(tmp_path):
    summary, out = results(a=[unverified()], b=[unverified()]).summary, Console(file=io.StringIO(), width=200)
    show_summary(out, summary, tmp_path)
    assert out.file.getvalue().count("• quickstart.md:7, in 2 cells: It needs a key. It is on the main path.") == 1
    assert "| quickstart.md:7 | acme.go() | It needs a key. It is on the main path. | 2 cells |" in render_markdown(
        summary
    )


def test_text_stays_text_in_markdown():
    html = MarkdownIt("commonmark").enable("table").render(render_markdown(SUMMARY))
    assert not any(tag in html for tag in ("<img", "<script", "<a "))
    assert "in 1 of 2 runs" in html


def test_the_terminal_fits_80_columns_and_shows_markup_as_typed(tmp_path):
    out = Console(file=io.StringIO(), width=80)
    show_summary(out, SUMMARY, tmp_path)
    *lines, _ = out.file.getvalue().splitlines()
    assert max(map(len, lines)) <= 80
    assert not any(line.lstrip().startswith("::") for line in lines)
    assert any("[red]" in line for line in lines)

import pytest
from bs4 import BeautifulSoup

from auditor.docs.parsing import parse_page
from auditor.docs.sections import narrowed
from auditor.journey.agent_events import Answered, ModelCalled, ToolCalled
from auditor.journey.event import CONTROL, PRECHECK, READER
from auditor.journey.experiment_events import Fix, PatchVerified
from auditor.journey.run_events import CheckRan, CommandRan, FileWritten, PageRead, RunEnded, SandboxOpened
from auditor.reports.folder import write_reports
from auditor.reports.html import render_html
from auditor.scorecard import Assertion, Diagnosis, Finding, Trace
from auditor.steps import Failure
from auditor.stops import Stop
from auditor.verdict import judge
from tests.support.browser import HOSTILE, overflows
from tests.support.journeys import beginning
from tests.support.scorecards import step

URL = "quickstart.md"
PAGE = "# Start\n\nInstall `acme`.\n\n```sh\nmake one\nmake two\nmake three\n```\n\n## Later\n\nMore words.\n"


def read(source=PAGE, url=URL):
    return PageRead(page=parse_page(source, url))


def failure(line, error):
    return Failure(page=URL, line=line, end_line=line, quote="", error=error)


def ran(command, output="", exit_code=0, sandbox=READER):
    sizes = {"output_bytes": len(output), "seconds": 1}
    return CommandRan(
        sandbox=sandbox, actor="reader", command=command, exit_code=exit_code, stdout=output, stderr="", **sizes
    )


def opened(sandbox):
    return SandboxOpened(sandbox=sandbox, backend="docker", image=None, tools={}, logs_hosts=True)


def defect(line, **more):
    fields = {"kind": "broken_example", "blame": "docs", "proven": True, "page": URL, "summary": "It fails."}
    return Finding(line=line, **fields | more)


def journey_of(*events, stop=Stop.FINISHED):
    whole = [beginning(), *events, RunEnded(stop=stop)]
    return [event.model_copy(update={"id": number}) for number, event in enumerate(whole, 1)]


def html_of(*events, stop=Stop.FINISHED, **conclusions):
    journey = journey_of(*events, stop=stop)
    return render_html(judge(journey).model_copy(update=conclusions), journey)


def report(*events, **conclusions):
    return BeautifulSoup(html_of(*events, **conclusions), "html.parser")


def words(element):
    return " ".join(element.get_text().split())


def margin(soup):
    marked = (line for line in soup.select(".line") if line.select(".mark span"))
    return [(words(line.select_one(".mark span")), words(line.select_one(".text"))) for line in marked]


def timeline(soup):
    entries = soup.select(".timeline > li")
    return [
        (words(entry.select_one(".what")), entry["class"][0], words(entry.select_one(".outcome"))) for entry in entries
    ]


def noted_line(soup, number=1):
    return words(soup.select_one(f"#place-{number}").find_previous(class_="text"))


def hostile_report():
    said = dict.fromkeys(["summary", "quote", "error", "basis"], HOSTILE)
    return html_of(
        read(f"# Start\n\n```sh\n{HOSTILE}\n```\n\n{HOSTILE[HOSTILE.index('![') :]}\n"),
        ran(HOSTILE, f"\x1b[31m{HOSTILE}\x00\u202e {'w' * 900}", exit_code=1),
        FileWritten(sandbox=READER, actor="reader", path=HOSTILE, text=HOSTILE),
        ToolCalled(step=1, tool="write_file", arguments={}, ok=True, result=""),
        ToolCalled(step=1, tool="read_docs", arguments={"url": HOSTILE}, ok=True, result=HOSTILE),
        Answered(answer=HOSTILE),
        CheckRan(sandbox=READER, index=0, passed=False, output=HOSTILE),
        PatchVerified(diff=f"+{HOSTILE}", still_failing=(failure(4, HOSTILE),)),
        name=f"</title>{HOSTILE}",
        docs_url="javascript:alert(4)",
        findings=(defect(4, suggestion=f"{HOSTILE}\n{HOSTILE}", events=(3,), **said),),
        traces=(Trace(event=3, text=HOSTILE, origin="docs", page=HOSTILE, line=4),),
        steps=(step(4, HOSTILE, "not_tested", explanation=HOSTILE, settled_by=HOSTILE, main_path=True),),
        interrupted_command=HOSTILE,
    )


def test_every_run_gets_a_report_with_its_verdict_and_categories(tmp_path):
    write_reports(tmp_path, journey_of(read(), CheckRan(sandbox=READER, index=0, passed=False, output="No app.py")))
    soup = BeautifulSoup((tmp_path / "report.html").read_bytes(), "html.parser")
    assert (
        words(soup.select_one(".headline")) == "Not verified: 0 steps worked, 0 failed, 3 not tested. Not ready: 60/100"
    )
    assert [words(bar) for bar in soup.select(".bars dd")] == ["0/40", "25/25", "15/15", "10/10", "10/10"]
    assert "No app.py" in words(soup.select_one("#checks"))


def test_a_run_that_read_nothing_says_why_it_has_no_score():
    soup = report(stop=Stop.DOCS_UNAVAILABLE)
    assert "Not verified The entry page could not be read. The run is invalid" in words(soup.select_one(".verdict"))
    assert not soup.select(".bars, #page")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_step_is_marked_in_the_margin(line_end):
    steps = (
        step(6, "make one"),
        step(7, "make two", "failed"),
        step(8, "make three", "not_tested", explanation="it needs line 7"),
    )
    soup = report(read(PAGE.replace("\n", line_end)), steps=steps)
    assert margin(soup) == [("worked", "make one"), ("failed", "make two"), ("not tested", "make three")]
    assert words(soup.select_one(soup.select_one("#not-tested a")["href"])) == "Not tested: it needs line 7."


def test_the_margin_is_green_only_for_what_ran_and_was_compared():
    steps = (
        step(6, "app.py", kind="file"),
        step(7, "make two", "not_compared", explanation="it varies"),
        step(8, "make three", "not_applicable", explanation="it is an alternative"),
    )
    page = report(read(), steps=steps).select_one("#page")
    assert [mark for mark, _ in margin(page)] == ["saved", "ran", "not needed"]
    assert not page.select(".good")
    assert "Output not compared: it varies." in words(page)


def test_a_step_that_only_the_agent_tested_says_so():
    soup = report(read(), steps=(step(6, "make one"), step(7, "make two", tested_by="reader")))
    [remark] = soup.select("#page .beside")
    assert words(remark) == "Tested by the agent, not by the replay."
    assert words(remark.find_previous(class_="text")) == "make two"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("outcome", "mark"), [("failed", "failed"), ("not_tested", "not tested")])
def test_a_step_that_worked_does_not_hide_another_on_its_line(outcome, mark, order):
    steps = (step(3, "acme init"), step(3, "acme run", outcome))[::order]
    assert margin(report(read(), steps=steps)) == [(mark, "Install acme.")]


def test_a_finding_stands_beside_its_line_and_every_link_leads_somewhere():
    findings = (defect(7, events=(3, 999), suggestion="Add `this`:\nmake zero"), defect(1, page="other.md"))
    soup = report(read(), ran("make two", "boom", 2), findings=findings)
    assert noted_line(soup) == "make two"
    assert soup.select_one("#finding-1 .advice pre").get_text() == "make zero"
    targets = [link["href"] for link in soup.select("a")]
    assert {"#event-3", "#place-1", "#finding-1"} <= set(targets)
    assert all(soup.select(target) for target in targets)


def test_a_minified_html_page_shows_its_blocks_with_each_mark_on_the_right_one():
    url = "https://docs.acme.example/start.html"
    source = (
        "<main><h1>Start</h1><p>Do it.</p><pre>$ make one</pre><p>Then.</p><pre>hi</pre><pre>$ make two</pre></main>"
    )
    soup = report(
        read(source, url),
        steps=(
            step(1, "make one", page=url),
            step(1, "notes.txt", kind="file", page=url),
            step(1, "make two", "failed", page=url),
        ),
        findings=(defect(1, page=url, quote="make two"),),
    )
    assert [words(text) for text in soup.select(".line .text")] == [
        "Start",
        "Do it.",
        "$ make one",
        "Then.",
        "hi",
        "$ make two",
    ]
    assert margin(soup) == [("worked", "$ make one"), ("saved", "hi"), ("failed", "$ make two")]
    assert noted_line(soup) == "$ make two"


def test_a_narrowed_page_shows_only_its_section():
    soup = report(PageRead(page=narrowed(read().page, "later")))
    assert [words(line) for line in soup.select(".line")] == ["11 Later", "13 More words."]


def test_the_patch_is_shown_as_a_diff():
    soup = report(read(), PatchVerified(diff="--- a/q.md\n+++ b/q.md\n@@ -1 +1 @@\n-make two\n+make 2\n"))
    assert [(line.name, words(line)) for line in soup.select("del, ins")] == [("del", "-make two"), ("ins", "+make 2")]


def test_a_patch_says_what_it_mends_and_what_it_leaves():
    fix = Fix(page=URL, line=6, summary="Write `1`.", changes="", mends=(), trial=0)
    findings = (defect(6, fix_verified=True), defect(7), defect(13, summary="The link is dead."))
    patch = PatchVerified(diff="+make 1", fixes=(fix,), still_failing=(failure(7, "No rule"),))
    section = report(read(), patch, findings=findings).select_one("#patch")
    assert "it still fails" in words(section.p)
    assert [words(row) for row in section.select("li")] == [
        "quickstart.md:6 Write 1. mended",
        "quickstart.md:7 No rule still fails",
        "quickstart.md:13 The link is dead. no verified fix",
    ]
    assert "no step that ran failed" in words(report(read(), PatchVerified(diff="+make 1")).select_one("#patch"))


def test_in_the_timeline_only_a_check_that_passed_is_green():
    crash = 'Traceback (most recent call last):\n  File "app.py", line 1\nKeyError: 1'
    soup = report(
        ran("python app.py | tee log", crash),
        ran("python app.py", "goodbye"),
        CheckRan(sandbox=READER, index=0, passed=False, output='The output does not contain "hello".'),
        CheckRan(sandbox=READER, index=1, passed=True, output=""),
        opened(PRECHECK),
        CheckRan(sandbox=PRECHECK, index=1, passed=True, output=""),
    )
    assert timeline(soup) == [
        ("python app.py | tee log", "warning", "exit 0, with an error"),
        ("python app.py", "neutral", "exit 0 · 1.0 s"),
        ("Check 1", "bad", "failed"),
        ("Check 2", "good", "passed"),
        ("The reader finished", "neutral", ""),
        ("Check 2", "warning", "passes already"),
    ]


def test_a_long_command_and_the_error_amid_its_output_can_be_read():
    command = "make " + " ".join(f"target-{number}" for number in range(800))
    noise = "compiling\n" * 5000
    shown = [pre.get_text() for pre in report(ran(command, f"{noise}error: no widget\n{noise}")).select("#event-2 pre")]
    assert shown[0] == command
    assert "\nerror: no widget\n" in shown[1]


def test_an_agents_rewrite_is_shown_as_its_own_with_the_lines_that_it_changed():
    written = FileWritten(sandbox=READER, actor="reader", path="go.sh", text="make one\nmake 2\nmake three\n")
    trace = Trace(event=3, text="go.sh", origin="docs_changed", page=URL, line=6)
    section = report(read(), written, traces=(trace,)).select_one("#origins")
    assert "0 of 1 came from the docs, 1 from its own rewrite" in words(section)
    assert words(section.select_one(".pill")) == "its own rewrite of the docs"
    assert [words(line) for line in section.select("del, ins")] == ["-make two", "+make 2"]


def test_sandboxes_that_worked_side_by_side_are_told_apart():
    turn = ModelCalled(step=1, text="Let me try.", input_tokens=9, output_tokens=1, cached_tokens=0, usd=0.5, seconds=1)
    soup = report(opened(CONTROL), turn, ran("theirs", sandbox=CONTROL), ran("mine"))
    chapters = [[words(what) for what in chapter.select(".what")] for chapter in soup.select(".chapter")]
    assert chapters == [["Let me try.", "mine", "The reader finished"], ["theirs"]]
    assert "model: $0.5000" in words(soup.select_one(".verdict"))


def test_a_tool_call_is_told_once_whether_it_ran_or_was_refused():
    def call(command):
        return ToolCalled(step=1, tool="run_command", arguments={"command": command}, ok=False, result="No.")

    soup = report(ran("false", exit_code=1), call("false"), call("refused"))
    assert [words(what) for what in soup.select(".what")] == ["false", "run_command refused", "The reader finished"]


def test_assertions_diagnoses_and_warnings_are_shown():
    soup = report(
        ran("make one"),
        assertions=(Assertion(kind="max_steps", description="takes 3 steps", passed=False, detail="it took 9"),),
        diagnoses=(Diagnosis(id="looping", summary="It went round.", events=(2,)),),
        warnings=("A Sandbox may still be running.",),
    )
    assert [words(row) for row in soup.select("#conduct li")] == [
        "Expected: the reader takes 3 steps (it took 9) failed",
        "It went round. Evidence: event 2. looping",
    ]
    assert "A Sandbox may still be running." in words(soup.select_one(".verdict"))


def test_a_huge_page_and_journey_keep_the_finding_and_its_evidence_in_a_bounded_file():
    source = "```sh\n" + "".join(f"make {number}\n" for number in range(2, 20_000)) + "x" * 300_000 + "\n```\n"
    commands = [ran(f"make {number}", "noise\n" * 2000) for number in range(3, 2000)]
    card = judge(journey_of()).model_copy(update={"findings": (defect(15_000, events=(1000,)),)})
    html = render_html(card, journey_of(read(source), *commands))
    soup = BeautifulSoup(html, "html.parser")
    assert len(html) < 2_500_000
    assert noted_line(soup) == "make 15000"
    assert "make 1000" in words(soup.select_one("#event-1000"))
    assert "The reader finished" in words(soup.select(".timeline > li")[-1])
    left_out = sum(int(words(gap).split()[0].replace(",", "")) for gap in soup.select(".page .gap"))
    assert left_out + len(soup.select(".line")) == 19_999


def test_text_from_pages_and_commands_stays_text():
    html = hostile_report()
    soup = BeautifulSoup(html, "html.parser")
    assert not soup.select("img, script")
    assert all(link["href"].startswith("#") for link in soup.select("a"))
    for section in ("findings", "not-tested", "patch", "checks", "page", "journey", "origins"):
        assert HOSTILE in words(soup.select_one(f"#{section}")), section
    assert not {"\x1b", "\x00", "\u202e"} & set(html)


def test_in_a_browser_it_is_styled_offline_and_works_by_keyboard_on_a_phone_and_on_paper(visit, tmp_path):
    (tmp_path / "report.html").write_text(hostile_report(), encoding="utf-8")
    page = visit((tmp_path / "report.html").as_uri(), color_scheme="dark", viewport={"width": 360, "height": 700})

    def is_light():
        return (
            page.evaluate("getComputedStyle(document.querySelector('.card')).backgroundColor") == "rgb(255, 255, 255)"
        )

    assert not is_light()
    output = page.locator("#event-3 pre")
    assert not output.is_visible()
    page.locator("#event-3 summary").press("Enter")
    assert output.is_visible()
    assert not overflows(page)
    page.emulate_media(media="print")
    assert is_light()

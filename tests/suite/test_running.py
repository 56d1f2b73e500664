"""Whole suites, with real sandboxes and the real agent before a scripted model."""

import json
import signal
import threading
import time

import pytest

from auditor.errors import UsageError
from auditor.hub.run_files import run_folders
from auditor.journey.log import read_journey
from auditor.reports.folder import read_scorecard
from auditor.suite import SuiteOptions, merge_shards, plan_suite, report_suite, run_suite
from auditor.suite.stored_results import finished_run
from auditor.suite.suite_plan import parse_shard
from auditor.verdict import judge
from tests.support.models import LAST_CALL, fails, hangs
from tests.support.suites import BROKEN, BROKEN_LINE, GREETS, HELLO, conclusions, summary_of, write_audit

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")
PRICED = {"input_usd_per_million": 10.0, "output_usd_per_million": 10.0}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "audit-results"


@pytest.fixture
def agent(model_server):
    model_server.by_step(GREETS)
    return {"model_base_url": model_server.url}


def suite(file, out, repeat=1, shard=None, **options):
    plan = plan_suite([file], repeat=repeat).for_shard(shard and parse_shard(shard))
    return run_suite(plan, out, SuiteOptions(**options))


def test_repeats_share_pages_and_experiments_and_each_journey_stands_alone(cli, out, agent, preview):
    site = preview({"/start.md": BROKEN})
    stamp = {"setup_commands": ["cat /proc/sys/kernel/random/uuid"]}
    file = write_audit(cli, page=None, target={"docs_url": f"{site.url}/start.md"}, runtime=agent | stamp)
    summary = suite(file, out, repeat=3, workers=3)
    [cell] = summary.cells
    assert (summary.exit_code, cell.passed, site.requests.count("/start.md")) == (4, 3, 1)
    assert [(tally.finding.line, len(tally.runs)) for tally in cell.findings] == [(BROKEN_LINE, 3)]
    stamps = {}
    for folder in run_folders([out]):
        events = read_journey(folder / "journey.jsonl")
        assert judge(events) == read_scorecard(folder)
        for event in events:
            if event.type == "command_ran" and event.actor == "setup":
                stamps.setdefault(event.sandbox, set()).add(event.stdout)
            if event.type == "step_tried":
                cited = [events[number - 1] for number in event.attempt.events]
                assert {(each.type, each.sandbox) for each in cited} == {("command_ran", event.sandbox)}
    # The run that made the control tries its fix from a checkpoint there. The other two need a sandbox for theirs.
    assert {name: len(seen) for name, seen in stamps.items()} == {"reader": 3, "precheck": 1, "control": 1, "fix-1": 2}


def test_the_arm_with_no_docs_sees_none_has_no_control_and_never_gates(cli, out, agent, model_server):
    model_server.always(lambda request: GREETS if is_first_step_with_docs(request) else LAST_CALL)
    matrix = {"reader": ["agent", "literal"]}
    summary = suite(write_audit(cli, runtime=agent, matrix=matrix, variants=[{"name": "no-docs"}]), out)
    with_docs, without, _, literal_without = summary.cells
    assert (summary.exit_code, with_docs.passed, without.valid, without.passed) == (0, 1, 1, 0)
    assert (without.score, without.findings, without.p_against_baseline) == (None, (), 1)
    assert "nothing to follow" in literal_without.skip_reason
    journey = (out / summary.runs_of(without)[0].path / "journey.jsonl").read_text()
    assert "Save a greeting" not in journey
    assert '"sandbox":"control"' not in journey


def is_first_step_with_docs(request):
    return len(request["messages"]) == 2 and "Save a greeting" in json.dumps(request)


def test_an_invalid_run_is_retried_and_counted_apart(cli, out, preview):
    def flaky(handler):
        is_up = (out / "runs/hello-1/previous").exists()
        handler.answer(HELLO, media_type="text/markdown") if is_up else handler.answer(status=503)

    site = preview({"/start.md": flaky})
    [cell] = suite(write_audit(cli, page=None, target={"docs_url": f"{site.url}/start.md"}), out).cells
    assert (cell.passed, cell.valid, cell.invalid, cell.exit_code) == (1, 1, 1, 0)


def test_retries_end_and_a_cell_with_no_valid_run_is_no_pass(cli, out):
    summary = suite(write_audit(cli, runtime={"setup_commands": ["false"]}), out)
    assert (summary.exit_code, summary.cells[0].invalid, summary.cells[0].pass_rate) == (3, 3, None)


def test_the_cost_cap_holds_with_parallel_workers_and_after_resuming(cli, out, agent):
    file = write_audit(cli, runtime=agent | PRICED)
    for resume in (False, True):
        summary = suite(file, out, repeat=8, workers=2, max_cost_usd=0.12, resume=resume)
        [cell] = summary.cells
        assert 0.06 < summary.spent.usd <= 0.12
        assert 0 < cell.passed == cell.valid < 8
        assert (summary.exit_code, cell.skip_reason) == (3, "the suite's cost cap was reached")
    assert {run.score for run in summary.runs} <= {100, None}


def test_one_runs_rate_limit_holds_the_other(cli, out, agent, model_server):
    both_asking, times = threading.Barrier(2), []

    def reply(request):
        times.append(time.monotonic())
        if len(times) > 2:
            return LAST_CALL
        if both_asking.wait(60):
            return fails(429, headers={"Retry-After": "2"})
        time.sleep(1)
        return GREETS

    model_server.always(reply)
    suite(write_audit(cli, runtime=agent), out, repeat=2, workers=2)
    assert times[2] - times[1] >= 2


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_resume_repeats_no_finished_run_and_loses_none(cli, out, agent, model_server, how):
    stuck = threading.Event()
    model_server.script(GREETS, LAST_CALL, lambda request: stuck.set() or hangs())
    file = write_audit(cli, runtime=agent)
    process = cli.start("run", file, "--repeat", 3)
    assert stuck.wait(120)
    process.send_signal(how)
    assert cli.finish(process).code == (130 if how == signal.SIGTERM else -how)
    partial = summary_of(out)
    assert (partial["interrupted"], partial["cells"][0]["valid"]) == (True, 1)
    assert len(run_folders([out])) == len(partial["runs"])

    model_server.by_step(GREETS)
    asked = len(model_server.requests)
    summary = suite(file, out, repeat=3, resume=True)
    assert (summary.exit_code, summary.cells[0].passed, summary.cells[0].invalid) == (0, 3, 1)
    assert summary.runs[0].run_id == partial["runs"][0]["run_id"]
    assert len(model_server.requests) - asked == 4


def test_resume_never_counts_runs_of_another_audit_or_of_the_page_before_an_edit(cli, out):
    suite(write_audit(cli), out)
    for change in ({"target": {"task": "Another."}}, {"page": BROKEN}):
        with pytest.raises(UsageError, match="other audits, pages or options"):
            suite(write_audit(cli, **change), out, resume=True)


def test_resume_notices_a_change_in_any_page_or_include_that_was_read(cli, out, agent, model_server):
    model_server.by_step(("read_docs", {"url": "more.md"}), GREETS)
    page = f'{HELLO}\n--8<-- "part.md"\n\n[More](more.md), [gone](gone.md) and a sample: ghp_{"a1B2" * 9}\n'
    files = {"docs/part.md": "Some words.", "docs/more.md": '```\n--8<-- "app.py"\n```', "docs/app.py": "1"}
    for name, text in {".git/HEAD": "", "docs/unread.md": "", **files}.items():
        cli.write(name, text)
    file = write_audit(cli, page=page, runtime=agent)
    [run] = suite(file, out).runs
    for name, text in files.items():
        cli.write(name, f"Now\n\n{text}")
        with pytest.raises(UsageError, match=r"md, or a file that it includes, has changed"):
            suite(file, out, resume=True)
        assert finished_run(out / run.path, plan_suite([file])) is None
        cli.write(name, text)
    cli.write("docs/unread.md", "Changed.")
    assert suite(file, out, resume=True).runs == (run,)
    assert finished_run(out / run.path, plan_suite([file])).run_id == run.run_id
    cli.write("docs/gone.md", "Back.")
    with pytest.raises(UsageError, match=r"gone\.md was missing"):
        suite(file, out, resume=True)


def test_resume_compares_what_a_site_says_and_not_its_markup(cli, out, preview):
    page = "<!-- {} --><main><h1>Hello</h1><pre class='language-sh'>echo {} > hello.txt</pre></main>"
    site = preview({"/start/": page.format("Monday", "hello")})
    file = write_audit(cli, page=None, target={"docs_url": f"{site.url}/start/"})
    runs = suite(file, out).runs
    site.pages["/start/"] = page.format("Tuesday", "hello")
    assert suite(file, out, resume=True).runs == runs
    site.pages["/start/"] = page.format("Tuesday", "goodbye")
    with pytest.raises(UsageError, match="has changed"):
        suite(file, out, resume=True)
    site.pages.clear()
    with pytest.raises(UsageError, match="cannot be read again"):
        suite(file, out, resume=True)


def test_merged_shards_equal_the_unsharded_suite_and_a_missing_one_is_no_pass(cli, tmp_path, out):
    write_audit(cli), write_audit(cli, "broken", BROKEN)
    suite(cli.folder, tmp_path / "whole", repeat=2, workers=2)
    shards = [tmp_path / f"shard {index}" for index in (1, 2, 3)]
    for index, folder in enumerate(shards, 1):
        suite(cli.folder, folder, repeat=2, shard=f"{index}/3")
    assert cli("merge", *reversed(shards)).code == 4
    merged = summary_of(out)
    assert conclusions(merged) == conclusions(summary_of(tmp_path / "whole"))

    (out / "report.html").unlink()
    report_suite(out)
    assert summary_of(out) == merged
    assert (out / "report.html").exists()

    broken = merge_shards(shards[:2], out).cells[0]
    assert broken.skip_reason == "a shard is missing, or was cut short"
    assert summary_of(out / "previous" / merged["suite_id"]) == merged
    for folders, message in [([tmp_path / "whole"], "not a shard"), (shards, "would replace")]:
        with pytest.raises(UsageError, match=message):
            merge_shards(folders, shards[0])


def test_the_reason_for_a_skip_is_stored_without_a_key(cli):
    def refuse(runtime):
        raise UsageError(f"hf_{'Q' * 34} will not do")

    run_suite(plan_suite([write_audit(cli)]), cli.folder / "out", SuiteOptions(credentials=refuse))
    for name in ("summary.json", "junit.xml"):
        assert "[redacted] will not do" in (cli.folder / "out" / name).read_text()

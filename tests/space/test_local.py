"""`readiness-audit ui`, and `python app.py` off a Space."""

import io
import json
import re
import signal
import subprocess
import sys
import zipfile
from datetime import UTC, datetime

import httpx
import pytest
from playwright.sync_api import expect

from auditor.hub.deployment import space_files
from auditor.space.audit_form import LITERAL, OWN_PAGE, FormValues
from auditor.space.run_manager import RunManager
from auditor.space.settings import Settings
from auditor.stops import Stop
from auditor.suite import SuiteOptions, plan_suite, run_suite
from tests.hub.runs import write_run
from tests.space.apps import MODEL, READY, RawClient, press, serving
from tests.support.audits import run
from tests.support.browser import HOSTILE, overflows
from tests.support.suites import BROKEN, BROKEN_LINE

AUDIT = """
[target]
name = "Greeting"
docs_url = "quickstart.md"
task = "Write a greeting."
success_criteria = ["it is written"]
validation_commands = ["test -f hello.txt"]

[runtime]
reader = "literal"
sandbox_backend = "bubblewrap"
network = "none"
"""


def on_day(day, folder):
    card = json.loads((folder / "scorecard.json").read_bytes())
    card["started_at"] = datetime(2026, 1, day, tzinfo=UTC).isoformat()
    (folder / "scorecard.json").write_text(json.dumps(card))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my résults")
    on_day(9, write_run(folder, "latest"))
    on_day(1, write_run(folder / "previous" / "first", failure="No app.py"))
    on_day(2, write_run(folder / "previous" / "down", stop=Stop.MODEL_UNAVAILABLE))
    on_day(3, write_run(folder / "runs" / "other", name=HOSTILE, docs_url="https://other.example/"))
    (write_run(folder / "runs" / "damaged") / "scorecard.json").write_text("{")
    (folder / "notes.txt").write_text("private")
    (folder / "fix.patch").symlink_to(folder / "notes.txt")
    return folder


@pytest.fixture(scope="module")
def app(results):
    with serving(RunManager(Settings.from_environment({}, results, port=0))) as url:
        yield url


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).first.click()


def test_runs_are_listed_worst_first_filtered_plotted_compared_and_exported(app, visit):
    page = visit(app)
    results = page.locator("tbody .pill")
    expect(results).to_have_text(["Not verified", "Passed", "Passed", "Passed"])
    expect(page.locator(".marks li")).to_have_text(["✓", "?", "✓"])
    expect(page.get_by_role("img", name="Score, oldest first: 60, 100")).to_be_visible()
    expect(page.get_by_text("Left out, as damaged")).to_contain_text("runs/damaged")
    expect(page.locator("tbody")).to_contain_text(HOSTILE)

    choose(page, "Sort", "Newest first")
    expect(results).to_have_text(["Passed", "Passed", "Not verified", "Passed"])
    choose(page, "Verdict", "Not verified")
    expect(results).to_have_text(["Not verified"])
    choose(page, "Verdict", "Passed")
    page.get_by_label("Filter").fill("ACME not completed")
    expect(page.locator("tbody tr")).to_have_class(["warning"])
    with page.expect_download() as download:
        page.get_by_role("link", name="zip").click()
    assert download.value.suggested_filename == "acme-first.zip"
    with zipfile.ZipFile(download.value.path()) as archive:
        assert json.loads(archive.read("scorecard.json"))["run_id"] == "first"
        assert {"report.html", "journey.jsonl", "pages/01-start.md"} <= set(archive.namelist())

    page.get_by_role("tab", name="Compare").click()
    sides = page.locator(".side .headline")
    expect(sides).to_contain_text(["Not verified", "Ready: 100/100"])
    choose(page, "Before", "2026-01-01")
    expect(sides).to_contain_text(["Not ready: 60/100", "Ready: 100/100"])
    page.get_by_role("tab", name="Runs").click()
    page.get_by_role("tab", name="Compare").click()
    choose(page, "After", "2026-01-02")
    expect(sides).to_contain_text(["Not ready: 60/100", "Not verified"])
    page.set_viewport_size({"width": 380, "height": 800})
    assert not overflows(page)


@pytest.fixture
def project_app(enter, tmp_path, monkeypatch, bubblewrap_backend):
    """The app, started in a folder that holds a page and its audit."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quickstart.md").write_text("# Greeting\n\n```sh\necho hello > hello.txt\n```\n")
    (tmp_path / "audit.toml").write_text(AUDIT.replace("reader =", "raeder ="), encoding="utf-8-sig", newline="\r\n")
    return enter(serving(RunManager(Settings.from_environment({}, tmp_path / "out", port=0))))


def test_an_agent_follows_a_page_alone_and_two_such_runs_are_compared(
    project_app, visit, tmp_path, hf_router, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", "hf_" + "local" * 7)
    page = visit(project_app)
    page.get_by_role("tab", name="Audit").click()
    page.get_by_role("radio", name=OWN_PAGE).check()
    page.get_by_role("textbox", name="Docs page").fill("quickstart.md")
    choose(page, "Model", MODEL)
    headlines = {"python3 -c 'from json import parse'": "Not ready", "echo hello > hello.txt": "Ready: 100/100"}
    for command, headline in headlines.items():
        (tmp_path / "quickstart.md").write_text(f"# Greeting\n\n```sh\n{command}\n```\n")
        hf_router.script(run(command))
        press(page, "Run audit")
        expect(page.locator(".headline").filter(visible=True)).to_contain_text(headline)
    page.get_by_role("tab", name="Compare").click()
    expect(page.locator(".side .headline")).to_contain_text(["Fails", "Ready: 100/100"])
    expect(page.get_by_role("tabpanel").filter(visible=True)).to_contain_text(re.compile("fixed", re.IGNORECASE))


def open_editor(page):
    page.get_by_role("tab", name="Editor").click()
    editor = page.get_by_role("tabpanel").filter(visible=True)
    return editor, editor.get_by_role("textbox", name="Audit", exact=True)


def test_the_editor_validates_as_the_command_does_and_finds_paths_from_the_working_folder(project_app, visit, tmp_path):
    page = visit(project_app)
    editor, text = open_editor(page)
    expect(text).to_have_value(re.compile("raeder"))
    press(editor, "Validate")
    expect(editor.get_by_role("alert")).to_contain_text("runtime.raeder: unknown key; did you mean reader?")

    choose(page, "Open", "Example: smolagents")
    expect(text).to_have_value(re.compile("smolagents"))
    for more, button, answer in [
        ('template = "nowhere"', "Validate", "runtime.template: "),
        ('[matrix]\nnetwork = ["none", "packages"]', "Validate", "Valid: 1 check, 2 arms."),
        ('[matrix]\nnetwork = ["none", "packages"]', "Start", "use readiness-audit run audit.toml"),
    ]:
        text.fill(AUDIT + more)
        press(editor, button)
        expect(editor.get_by_role("alert")).to_contain_text(answer)

    text.fill(AUDIT)
    press(editor, "Start")
    expect(editor.locator(".headline")).to_have_text(READY)
    press(editor, "Validate")
    expect(editor.get_by_role("alert")).to_contain_text("Valid")
    expect(editor.get_by_role("link", name="report.html")).to_be_visible()
    page.get_by_role("tab", name="Runs").click()
    expect(page.locator("tbody tr")).to_contain_text(["Greeting"])
    (tmp_path / "audit.toml").write_text(AUDIT)
    assert run_suite(plan_suite([tmp_path / "audit.toml"]), tmp_path / "out", SuiteOptions()).exit_code == 0


def test_typed_text_outlasts_another_file_and_a_reload_and_is_saved_over_nothing_unseen(project_app, visit, tmp_path):
    page = visit(project_app)
    editor, text = open_editor(page)
    expect(text).to_have_value(re.compile("raeder"))
    text.fill("# mine")
    choose(page, "Open", "Example: smolagents")
    expect(text).to_have_value(re.compile("smolagents"))
    text.fill("# from the example")
    page.wait_for_function("localStorage.length === 2")
    page.reload()
    open_editor(page)
    expect(text).to_have_value("# from the example")

    press(editor, "Save")
    expect(editor.get_by_role("alert")).to_contain_text("audit.toml holds text that was not opened here")
    editor.get_by_role("textbox", name="Save as").fill("audits/new.toml")
    press(editor, "Save")
    expect(editor.get_by_role("combobox", name="Open")).to_have_value("audits/new.toml")
    assert (tmp_path / "audits/new.toml").read_text() == "# from the example"

    choose(page, "Open", "audit.toml")
    expect(text).to_have_value("# mine")
    press(editor, "Discard changes")
    expect(text).to_have_value(re.compile("raeder"))
    text.fill(AUDIT)
    press(editor, "Save")
    expect(editor.get_by_role("alert")).to_contain_text("Saved audit.toml")
    assert (tmp_path / "audit.toml").read_text() == AUDIT
    page.wait_for_function("localStorage.length === 0")


def test_a_local_page_is_checked_from_the_audit_tab_and_its_findings_are_marked_in_a_comparison(project_app, tmp_path):
    form = FormValues(OWN_PAGE, LITERAL, "New developer", docs_url="quickstart.md")
    with RawClient(project_app) as client:
        assert "Docs page: there is no file" in client.call("run", *form._replace(docs_url="nowhere.md"))
        assert "1 step worked" in client.call("run", *form)
        (tmp_path / "quickstart.md").write_text(BROKEN)
        assert "1 failed" in client.call("run", *form)
        broken, sound = re.findall(r"/reports/(\w+)", client.call("list_runs", "", "Any", "Worst first", None))
        client.call("offer_runs", None, None)
        for pair, mark in [((sound, broken), "New"), ((broken, sound), "Fixed"), ((broken, broken), "Lasting")]:
            assert f"{mark}: broken example at quickstart.md:{BROKEN_LINE}" in client.call("compare", *pair)


def test_only_a_runs_own_files_are_served_and_its_report_can_run_no_script(app):
    with RawClient(app) as client:
        run = re.search(r"/runs/\w+(?=/run.zip)", client.call("list_runs", "2026-01-09", "Any", "Worst first", None))[0]
        for report in (f"{run}/report.html", run.replace("runs", "reports")):
            assert client.get(report).headers["Content-Security-Policy"].startswith("sandbox;")
        assert {client.get(f"{run}/{name}").status_code for name in ("notes.txt", "fix.patch", "..%2Fnotes.txt")} == {
            404
        }
        with zipfile.ZipFile(io.BytesIO(client.get(f"{run}/run.zip").content)) as archive:
            assert {name.partition("/")[0] for name in archive.namelist()} == {
                *("report.md", "report.html", "scorecard.json", "journey.jsonl", "pages")
            }


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example", "Origin": "http://localhost.rebound.example"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(app, headers):
    assert httpx.get(f"{app}/config", headers=headers).status_code == 403
    assert httpx.post(f"{app}/gradio_api/queue/join", headers=headers, json={}).status_code == 403


def test_uploads_and_huge_requests_are_refused(app):
    assert httpx.post(f"{app}/gradio_api/upload", files={"files": b"x"}).status_code == 404
    assert httpx.post(f"{app}/gradio_api/queue/join", content=b" " * 500_001).status_code == 413
    assert httpx.post(f"{app}/gradio_api/queue/join", content=iter([b" " * 500_001])).status_code == 413


def test_the_deployed_files_start_the_app_which_stays_on_loopback_off_a_space(cli, tmp_path):
    for path, content in space_files().items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    env = cli.env | {"GRADIO_SERVER_NAME": "0.0.0.0", "GRADIO_SERVER_PORT": "0", "PYTHONPATH": ""}
    example = tmp_path / "auditor/space/templates/example.html"
    example.write_text(f"{example.read_text()}From the deployed copy")
    with subprocess.Popen([sys.executable, "app.py"], cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as app:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", app.stdout.readline())[0]
            first_page = httpx.get(url, timeout=120).text
        finally:
            app.send_signal(signal.SIGINT)
    assert "Recorded example" in first_page
    assert "From the deployed copy" in first_page
    assert app.returncode == 0


def test_ui_names_a_missing_folder(cli):
    outcome = cli("ui", "nowhere")
    assert (outcome.code, outcome.stderr) == (1, "Error: nowhere: there is no such folder\n")

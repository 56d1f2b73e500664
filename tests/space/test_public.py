"""The Space, from a real sign-in to a published row. The model is scripted; each Sandbox is a real container."""

import io
import re
import threading
import tomllib
import zipfile
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import pytest
from playwright.sync_api import expect

from auditor.config import load_audit
from auditor.docs import open_docs
from auditor.hub import read_index
from auditor.space import run_store
from auditor.space.audit_form import CUSTOM
from auditor.space.publisher import DEADLINE_SECONDS
from auditor.space.run_manager import RunManager
from auditor.space.settings import Settings
from auditor.space.visitors import COOKIE
from tests.hub.runs import DATASET, run_ids
from tests.space.apps import GUIDE, PATIENCE_SECONDS, READY, Clock, RawClient, eventually, press, serving
from tests.support.audits import run
from tests.support.browser import HOSTILE, overflows
from tests.support.hub import Reply

OWNER_TOKEN = "hf_" + "owner" * 7
CURATED = GUIDE._replace(journey="Acme quickstart")
CURATED_TOML = """
[target]
name = "Acme quickstart"
docs_url = "https://docs.acme.example/start.md"
task = "Make the file."
success_criteria = ["the file exists"]
validation_commands = ["test -f made.txt"]

[runtime]
network = "none"
"""
START = "# Start\n\n```sh\ntouch made.txt\n```\n"
PAGES = {"/start.md": START, "/own.md": f"{START}\n## Logo\n\n```html\n{HOSTILE}\n```\n"}


class Space:
    def __init__(self, manager, oidc, service, enter, visit):
        self.url, self.manager, self.clock = enter(serving(manager)), manager, manager.clock
        self.service, self.hub = service, service.hub
        self.dataset = self.hub.create("dataset", DATASET)
        self._oidc, self._enter, self._visit = oidc, enter, visit

    def expects(self, name, **grant):
        token = self._oidc.next_is(name, **grant)
        self.hub.accounts[token] = name
        return token

    def client(self, name=None, **grant):
        client = self._enter(RawClient(self.url))
        if name:
            self.expects(name, **grant)
            client.get("/auth/login").raise_for_status()
        return client

    def page(self, name, **grant):
        self.expects(name, **grant)
        page = self._visit()(f"{self.url}/auth/login")
        expect(page.get_by_text(f"Signed in as {name}")).to_be_visible()
        return page


@pytest.fixture
def open_space(request, oidc, hf_sandbox_server, hf_router, internet, tmp_path, monkeypatch, enter):
    """The owner's token is always in the environment, where a careless client would find it."""
    internet.serve("docs.acme.example", PAGES)
    (tmp_path / "curated.toml").write_text(CURATED_TOML)
    monkeypatch.setenv("HF_TOKEN", OWNER_TOKEN)
    hub = hf_sandbox_server.hub
    hub.accounts[OWNER_TOKEN] = "acme"

    def open_one(**more):
        variables = {"HF_TOKEN": OWNER_TOKEN, "RESULTS_DATASET": DATASET, "RESULTS_PUBLISH_TOKEN": hub.token}
        settings = Settings.from_environment(oidc.env | variables | more, tmp_path / "results", port=0)
        docs, clock = partial(open_docs, resolver=internet.resolver, transport=internet.transport), Clock()
        manager = RunManager(replace(settings, curated=(tmp_path / "curated.toml",)), docs=docs, clock=clock)
        visit = partial(request.getfixturevalue, "visit")
        return Space(manager, oidc, hf_sandbox_server, enter, visit)

    return open_one


@pytest.fixture
def space(open_space):
    return open_space()


def key_in(text):
    """Of the run whose download link is in it."""
    return re.search(r"/runs/([\w-]+)/", text)[1]


def test_from_signed_out_through_a_live_curated_run_to_a_published_row(space, visit, hf_router):
    seen = []
    hf_router.script(run("touch made.txt"), lambda _: eventually(lambda: seen) and run("env"))
    assert "Recorded example" in space.client().get("/").text
    page = visit(space.url, viewport={"width": 380, "height": 800}, color_scheme="dark")
    expect(page.get_by_text("Recorded example")).to_be_visible()
    expect(page.locator(".terms")).to_contain_text(re.compile(r"About \$0\.\d\d.*They will last", re.DOTALL))
    expect(page.get_by_label("Docs page")).to_be_hidden()
    assert not overflows(page)

    token = space.expects("ada")
    with page.expect_request(re.compile("/authorize")) as authorize:
        page.get_by_role("link", name="Sign in with Hugging Face").click()
    assert "scope=openid+profile+jobs+inference-api&" in authorize.value.url
    press(page, "Run audit")
    expect(page.get_by_role("log")).to_contain_text("$ touch made.txt")
    assert page.get_by_text("$ touch made.txt").bounding_box()["width"] > 100
    page.set_viewport_size({"width": 1100, "height": 900})
    seen.append("live, while the model had yet to answer")
    expect(page.get_by_text("Published.")).to_be_visible()
    expect(page.locator(".headline")).to_have_text(READY)
    expect(page.get_by_text("This run:")).to_contain_text(re.compile(r"model: \$0\.\d+ · sandbox: \$0"))
    expect(page.get_by_text("You can run another audit in 10 minutes.")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="run.zip").click()
    with zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())) as archive:
        downloaded = [archive.read(name) for name in archive.namelist()]

    page.get_by_role("tab", name="Published").click()
    expect(page.locator("tbody tr")).to_contain_text([re.compile(r"Passed\s+Acme quickstart")])
    expect(page.get_by_role("img", name="Score, oldest first: 100")).to_be_visible()
    assert len(run_ids(space.dataset)) == 1
    report = space.client().get(page.get_by_role("link", name="report", exact=True).get_attribute("href"))
    assert "Ready: 100/100" in report.text
    assert "touch made.txt" in report.text

    assert {(job.owner, job.token) for job in space.service.jobs} == {("ada", token)}
    assert not space.service.live
    assert {call.headers["authorization"] for call in hf_router.received if call.body} == {f"Bearer {token}"}
    assert {request.token for request in space.hub.requests if "/commit/" in request.path} == {space.hub.token}
    cookies = page.context.cookies()
    assert [cookie["httpOnly"] for cookie in cookies if cookie["name"] == COOKIE] == [True]
    everything = [*downloaded, *space.dataset.files.values(), page.content(), cookies, hf_router.requests]
    assert token not in repr([everything, [job.spec for job in space.service.jobs]])

    assert "You can run another audit in 10 min" in space.client("ada").call("run", *CURATED)
    space.clock.now += 600
    assert "You can run another audit" not in space.client("ada").call("restore")


def test_a_custom_guide_shows_its_text_as_text_and_is_published_only_once_confirmed(space, hf_router):
    hf_router.script(run(f"touch made.txt; echo '{HOSTILE}'"))
    page = space.page("ada")
    page.get_by_role("radio", name=CUSTOM).check()
    for label, value in {
        "Docs page": "https://10.0.0.8/own.md",
        "Task": GUIDE.task,
        "Success criteria": GUIDE.criteria,
        "Validation commands": GUIDE.commands,
    }.items():
        page.get_by_role("textbox", name=label).fill(value)
    press(page, "Run audit")
    expect(page.get_by_role("alert")).to_contain_text("Docs page: give a public address")
    page.get_by_role("textbox", name="Docs page").fill(GUIDE.docs_url)
    with page.expect_download() as download:
        press(page, "Download as TOML")
    assert tomllib.loads(download.value.path().read_text())["target"]["validation_commands"] == [GUIDE.commands]

    press(page, "Run audit")
    expect(page.locator(".headline")).to_have_text(READY)
    expect(page.locator("#page")).to_contain_text(HOSTILE)
    expect(page.locator("#journey pre")).to_contain_text([HOSTILE])
    assert page.locator(".ra img, .ra script, .ra a[href*=evil]").count() == 0
    scorecard = page.get_by_role("link", name="scorecard.json").get_attribute("href")
    assert page.request.get(space.url + scorecard).json()["score"] == 100
    assert [space.client(name).get(scorecard).status_code for name in (None, "grace")] == [404, 404]
    assert "not yours" in space.client("grace").call("publish", key_in(scorecard), True)

    press(page, "Publish")
    expect(page.get_by_role("alert")).to_contain_text("First confirm")
    expect(page.get_by_role("link", name="scorecard.json")).to_be_visible()
    space.hub.fail("/commit/", 403)
    page.get_by_role("checkbox", name="are public").check()
    press(page, "Publish")
    expect(page.get_by_role("alert")).to_contain_text("nothing is lost. The Space could not write to its dataset.")
    assert "token" not in page.get_by_role("alert").inner_text()
    assert run_ids(space.dataset) == []
    page.reload()
    page.get_by_role("checkbox", name="are public").check()
    press(page, "Publish")
    expect(page.get_by_text("Published.")).to_be_visible()
    assert len(run_ids(space.dataset)) == 1


def test_a_custom_guide_needs_only_its_url_and_is_shown_exported_and_published(space, hf_router, tmp_path):
    hf_router.script(run("touch made.txt"))
    page = space.page("ada")
    page.get_by_role("radio", name=CUSTOM).check()
    page.get_by_role("textbox", name="Docs page").fill("https://docs.acme.example/start.md")
    with page.expect_download() as download:
        press(page, "Download as TOML")
    download.value.save_as(tmp_path / "audit.toml")
    assert load_audit(tmp_path / "audit.toml").is_judged_by_replay
    press(page, "Run audit")
    expect(page.get_by_role("link", name="run.zip")).to_be_visible()
    expect(page.locator(".headline")).to_have_text(READY)
    expect(page.locator(".verdict")).to_contain_text("The task was to follow the page")
    page.set_viewport_size({"width": 380, "height": 800})
    assert not overflows(page)
    page.get_by_role("checkbox", name="are public").check()
    press(page, "Publish")
    expect(page.get_by_text("Published.")).to_be_visible()
    page.get_by_role("tab", name="Published").click()
    expect(page.locator("tbody tr")).to_contain_text([re.compile(r"Passed\s+docs.acme.example/start.md")])
    report = space.client().get(page.get_by_role("link", name="report", exact=True).get_attribute("href"))
    assert "The task was to follow the page" in report.text


def test_publish_acts_on_the_run_on_screen_and_the_result_never_waits_for_the_hub(space, hf_router):
    hf_router.script(run("touch made.txt"))
    space.client("ada").call("run", *GUIDE)
    page = space.page("ada")
    expect(page.locator(".title h1")).to_have_text("docs.acme.example/own.md")
    space.clock.now += 600
    hf_router.script(run("touch made.txt"))
    other_tab = space.client("ada")
    assert "/start.md" in other_tab.call("run", *GUIDE._replace(docs_url="https://docs.acme.example/start.md"))

    hub_answers = threading.Event()
    space.hub.fail("/commit/", *[lambda proceed: hub_answers.wait(PATIENCE_SECONDS) and proceed()] * 2)
    page.get_by_role("checkbox", name="are public").check()
    press(page, "Publish")
    expect(page.get_by_text("Publishing…")).to_be_visible()
    space.clock.now += DEADLINE_SECONDS
    expect(page.get_by_text("The Hub has not answered")).to_be_visible()
    expect(page.get_by_role("button", name="Publish", exact=True)).to_be_visible()

    space.clock.now += 600
    hf_router.script(run("touch made.txt"))
    curated = other_tab.call("run", *CURATED)
    assert "Ready: 100/100" in curated
    assert "Publishing…" in curated
    hub_answers.set()
    expect(page.get_by_text("Published.")).to_be_visible()
    eventually(lambda: "Published." in other_tab.call("poll_upload", key_in(curated)))
    assert {row.target for row in read_index(DATASET)} == {"docs.acme.example/own.md", "Acme quickstart"}


def test_stop_and_a_closed_tab_each_end_the_sandbox_and_a_waiting_visitor_is_told(space, hf_router):
    hf_router.always(run("sleep 170"))
    ada, grace = space.page("ada"), space.page("grace")
    press(ada, "Run audit")
    expect(ada.get_by_role("log")).to_contain_text("$ sleep 170")
    press(grace, "Run audit")
    wait = grace.get_by_text("only one runs at a time")
    expect(wait).to_contain_text("The wait is 26 minutes at most.")
    [running] = space.manager._all_runs()
    space.client("grace").call("stop", running.key)
    space.client("ada").call("stop", running.key)
    assert not running.cancel.is_set()
    assert space.service.live

    press(ada, "Stop")
    expect(ada.locator(".headline")).to_contain_text("Not verified (interrupted)")
    assert not space.service.live
    expect(ada.get_by_role("button", name="Publish", exact=True)).to_be_hidden()
    assert "ended with a score" in space.client("ada").call("publish", running.key, True)
    assert run_ids(space.dataset) == []
    expect(wait).to_be_hidden()

    press(grace, "Run audit")
    expect(grace.get_by_role("log")).to_contain_text("Started a clean sandbox")
    grace.close()
    onlooker = space.client("lin")
    eventually(lambda: "An audit is running" not in onlooker.call("poll_wait"))
    assert not space.service.live
    assert "Not verified (interrupted)" in space.client("grace").call("restore")


@pytest.mark.parametrize("framed", [False, True], ids=["in its own tab", "in the Hub's frame"])
def test_what_was_typed_survives_signing_in(space, visit, framed):
    space.expects("ada")
    framing = f'<iframe src="{space.url}" width="1000" height="1200"></iframe>'.encode()
    space.hub.route("GET", "/frame", lambda _: Reply(framing, headers={"Content-Type": "text/html"}))
    page = visit(f"{space.hub.url.replace('127.0.0.1', 'localhost')}/frame" if framed else space.url)
    app = page.frame_locator("iframe") if framed else page
    app.get_by_role("radio", name=CUSTOM).check()
    app.get_by_role("textbox", name="Task").fill(HOSTILE)
    with page.expect_popup() if framed else nullcontext() as popup:
        app.get_by_role("link", name="Sign in with Hugging Face").click()
    page = popup.value if framed else page
    expect(page.get_by_text("Signed in as ada")).to_be_visible()
    expect(page.get_by_role("textbox", name="Task")).to_have_value(HOSTILE)


def test_a_missing_scope_and_an_expiring_token_start_nothing(space):
    page = space.page("ada", scope="openid profile inference-api")
    press(page, "Run audit")
    expect(page.get_by_role("alert")).to_contain_text("needs the permission jobs")

    space.expects("ada")
    press(page, "Sign out")
    page.get_by_role("link", name="Sign in with Hugging Face").click()
    expect(page.get_by_text("Signed in as ada")).to_be_visible()
    space.clock.now += 110 * 60
    press(page, "Run audit")
    expect(page.get_by_role("alert")).to_contain_text("could expire before a run ends")
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()
    space.clock.now += 10 * 60
    expect(page.get_by_role("link", name="Sign in with Hugging Face")).to_be_visible()
    assert space.service.jobs == []


def test_raw_calls_that_skip_the_page_meet_the_same_rules(space, hf_router):
    stranger = space.client()
    assert not {"start", "validate", "open_file", "compare"} & set(stranger.handlers)
    assert "Sign in to run an audit" in stranger.call("run", *CURATED)
    assert "does not pay for runs" in stranger.call("run_owner_funded", *CURATED)
    assert "not yours" in stranger.call("publish", "", True)
    assert stranger.get("/auth/callback", params={"code": "made-up", "state": "made-up"}).status_code == 400

    ada = space.client("ada")
    assert "Docs page: give a public address" in ada.call("run", *GUIDE._replace(docs_url="README.md"))
    assert '"success": false' in ada.call("run", *CURATED._replace(model="https://models.acme.example/v1"))
    assert ada.post("/auth/logout", headers={"Origin": "https://elsewhere.example"}).status_code == 403
    session = ada.cookies[COOKIE]
    ada.post("/auth/logout")
    ada.cookies.set(COOKIE, session)
    assert "Your sign-in has expired" in ada.call("run", *CURATED)

    expired = space.client("grace", expires_in=3600)
    space.clock.now += 3600
    assert "Your sign-in has expired" in expired.call("run", *CURATED)
    assert (space.service.jobs, hf_router.received) == ([], [])


def test_an_invalid_run_that_cost_nothing_spends_no_cooldown(space, internet):
    ada = space.client("ada")
    internet.addresses["rebound.example"] = ["10.0.0.8"]
    assert "is not allowed" in ada.call("run", *GUIDE._replace(docs_url="https://rebound.example/"))
    assert internet.connections == []
    assert "has no section" in ada.call("run", *GUIDE._replace(docs_url=f"{GUIDE.docs_url}#nowhere"))
    space.service.has_credit = False
    for _ in range(2):
        assert "The account has no credit" in ada.call("run", *CURATED)


def test_a_run_stopped_while_its_sandbox_starts_costs_no_money_and_no_turn(space):
    space.service.start_seconds = PATIENCE_SECONDS
    page = space.page("ada")
    press(page, "Run audit")
    expect(page.get_by_text("A Hugging Face Sandbox is starting")).to_be_visible()
    eventually(lambda: space.service.jobs)
    press(page, "Stop")
    scorecard = page.get_by_role("link", name="scorecard.json").get_attribute("href")
    assert page.request.get(space.url + scorecard).json()["usage"]["sandbox_usd"] == 0
    assert "You can run another audit" not in space.client("ada").call("poll_wait")


def test_the_owner_pays_only_for_curated_runs_that_ask_for_it_under_the_same_limit(open_space, hf_router):
    space = open_space(ENABLE_LIVE_AUDITS="1")
    hf_router.script(run("touch made.txt"))
    visitor = space.client()
    assert "Sign in to run an audit" in visitor.call("run", *CURATED)
    assert "curated journeys only" in visitor.call("run_owner_funded", *GUIDE)
    assert space.service.jobs == []
    space.service.has_credit = False
    refused = visitor.call("run_owner_funded", *CURATED)
    assert "account cannot run this just now" in refused
    assert "billing" not in refused
    space.service.has_credit = True
    streamed = visitor.call("run_owner_funded", *CURATED)
    assert "Ready: 100/100" in streamed
    eventually(lambda: "Published." in visitor.call("poll_upload", key_in(streamed)))
    assert OWNER_TOKEN not in streamed
    assert {job.token for job in space.service.jobs} == {OWNER_TOKEN}
    assert "You can run another audit in 10 min" in space.client().call("run_owner_funded", *CURATED)


def test_a_dataset_that_cannot_be_read_is_not_called_empty(space, monkeypatch):
    def published_tab():
        space.clock.now += 60
        return space.client().call("list_runs", "", "Any", "Newest first", None)

    assert "Nothing is published yet" in published_tab()
    space.hub.fail(f"/api/datasets/{DATASET}", 401, lambda proceed: space.hub.closing.wait() and proceed())
    refused = published_tab()
    monkeypatch.setattr(run_store, "HUB_SECONDS", 0.1)
    for shown in (refused, published_tab()):
        assert "cannot be read just now" in shown
        assert "Nothing is published" not in shown


def test_on_a_space_sign_in_returns_to_its_public_address(open_space):
    reply = (
        open_space(SPACE_HOST="acme-audit.hf.space,other.example").client().get("/auth/login", follow_redirects=False)
    )
    assert "redirect_uri=https%3A%2F%2Facme-audit.hf.space%2Fauth%2Fcallback" in reply.headers["Location"]
    assert "secure" in reply.headers["Set-Cookie"]

"""The recorded example is what the Space delivers. `scripts/record_example.py` keeps the journey of the live test."""

import math
from functools import partial

from bs4 import BeautifulSoup

from auditor.config import parse_audit
from auditor.docs import open_docs
from auditor.journey.log import read_journey
from auditor.reports.html import Views
from auditor.space import example
from auditor.space.audit_form import MAX_RUN_SECONDS
from auditor.space.run_manager import Caller, RunManager
from auditor.space.settings import Settings
from auditor.space.visitors import SCOPES, Visitor
from auditor.space.web_server import TEMPLATES
from auditor.verdict import judge
from tests.space.apps import PAGE_ALONE
from tests.support.audits import REPOSITORY, run, write

PAGE = (REPOSITORY / "examples/recorded/quickstart.md").read_text(encoding="utf-8")
FAILING_LINE = "sqlite-utils search notes.db notes milk -c text"
MISSING_LINE = "sqlite-utils enable-fts notes.db notes text"
REPORTED = {
    "kind": "missing_prerequisite",
    "summary": "The search fails on the table that the page has just made.",
    "quote": FAILING_LINE,
    "suggestion": "Say how to make a table searchable.",
}
SCRIPT = [
    run("pip install sqlite-utils"),
    [
        write("notes.json", PAGE.partition("```json\n")[2].partition("```")[0]),
        run("sqlite-utils insert notes.db notes notes.json"),
        run(FAILING_LINE),
    ],
    [("report_finding", REPORTED), run("sqlite-utils --help")],
    [run(MISSING_LINE), run(FAILING_LINE)],
    ("final_answer", {"answer": "The search works once the table has a full-text index."}),
]
SCRIPTED_MODEL = {"model_id": "scripted agent", "input_usd_per_million": 0, "output_usd_per_million": 0}


def assert_proves_the_missing_line(card):
    [finding] = card.findings
    assert (card.verdict, card.provenance.backend) == ("fails", "hf")
    assert (finding.proven, finding.fix_verified, finding.kind) == (True, True, "missing_prerequisite")
    assert PAGE.splitlines()[finding.line - 1] == f"$ {FAILING_LINE}"
    assert "not configured for full-text search" in finding.error
    assert MISSING_LINE in finding.suggestion


def test_the_space_proves_and_patches_the_examples_fault(hf_sandbox_server, model_server, internet, tmp_path):
    site = internet.serve("docs.acme.example", {"/quickstart.md": PAGE})
    model_server.script(*SCRIPT)
    settings = Settings.from_environment({"SPACE_ID": "acme/readiness-audit"}, tmp_path / "results")
    manager = RunManager(settings, docs=partial(open_docs, resolver=internet.resolver, transport=internet.transport))
    spec = manager.form.parse(PAGE_ALONE._replace(docs_url=f"{site.url}/quickstart.md"))
    audit = parse_audit(spec.audit.model_dump(exclude_defaults=True), model_base_url=model_server.url, **SCRIPTED_MODEL)
    ada = Visitor(subject="1", name="ada", token="hf_oauth_of_ada", scopes=frozenset(SCOPES), expires_at=math.inf)
    hf_sandbox_server.hub.accounts[ada.token] = ada.name
    session = manager.sessions.open(ada)
    live = manager.start(Caller("tab", session), spec._replace(audit=audit))
    assert live.done.wait(MAX_RUN_SECONDS)
    assert_proves_the_missing_line(live.card)
    assert f"+$ {MISSING_LINE}\n" in (live.folder / "fix.patch").read_text(encoding="utf-8")


def test_the_page_alone_does_not_prove_it(cli, bubblewrap_backend):
    cli.write("quickstart.md", PAGE)
    outcome = cli("check", "quickstart.md", "--sandbox", "bubblewrap")
    assert outcome.card["verdict"] == "fails"
    assert [(finding["proven"], finding["fix_verified"]) for finding in outcome.card["findings"]] == [(False, False)]


def test_the_recording_shows_that_proof_and_says_that_its_agent_is_scripted():
    assert_proves_the_missing_line(judge(read_journey(example.JOURNEY)))
    assert "scripted agent" in example.render_example(Views(TEMPLATES)).partition("</div>")[0]


def test_the_recordings_trials_are_folded_into_one_chapter_and_each_names_its_change():
    soup = BeautifulSoup(example.render_example(Views(TEMPLATES)), "html.parser")
    chapters = soup.select("#journey > .chapter")
    assert [chapter.has_attr("open") for chapter in chapters] == [True, False, False, False]
    assert chapters[-1].select(".chapter > summary")[-1].get_text().endswith(f"the step passed {MISSING_LINE}")
    assert MISSING_LINE in soup.select_one("#page aside").get_text()
    assert "since each failure has a verified fix" in soup.select_one(".verdict").get_text()

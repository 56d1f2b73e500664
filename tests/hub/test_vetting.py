import base64
import html
import json
import shutil

import pytest

from auditor.errors import UsageError
from auditor.hub import run_files
from auditor.redaction import Redactor
from auditor.stops import Stop
from tests.hub.runs import Leaky, run_ids, write_run, write_summary

SHAPED = "hf_" + "aB3" * 12
SECRET = 'p&ss_w<o>rd*"é|9'


@pytest.fixture
def refused(publish, hub_server):
    def refused(*folders, **options):
        with pytest.raises(UsageError) as refusal:
            publish(folders, **options)
        assert hub_server.requests == []
        return str(refusal.value)

    return refused


def test_a_suite_gives_the_runs_that_its_summary_lists(tmp_path, publish, dataset):
    suite = tmp_path / "my résultats"
    for path in ("runs/a", "runs/b/1", "runs/unlisted", "runs/a/previous/older"):
        write_run(suite / path)
    publish([write_summary(suite, "runs/a", "runs/b/1")])
    assert run_ids(dataset) == ["a", "1"]


@pytest.mark.parametrize("path", ["../outside", "{tmp}/outside", "link", "previous/old/runs/a", "."])
def test_a_summary_cannot_lead_away_from_its_suite(tmp_path, refused, path):
    write_run(tmp_path / "suite/previous/old/runs/a")
    (tmp_path / "suite/link").symlink_to(write_run(tmp_path / "outside"))
    assert "not among the suite's own" in refused(write_summary(tmp_path / "suite", path.format(tmp=tmp_path)))


def test_folders_that_are_not_one_finished_run_are_refused_with_the_cause(tmp_path, refused):
    assert "not a run's or a suite's folder" in refused(tmp_path / "absent")
    assert "no run to publish" in refused(write_summary(tmp_path / "empty"))
    assert "never published" in refused(write_run(tmp_path / "previous/old"))
    assert "both a single run and a suite" in refused(write_summary(write_run(tmp_path / "both")))
    assert "one run id" in refused(write_run(tmp_path / "a"), write_run(tmp_path / "b", "a", failure="no"))
    shutil.copy(tmp_path / "both/scorecard.json", tmp_path / "a")
    assert "from another run" in refused(tmp_path / "a")
    (tmp_path / "a/scorecard.json").unlink()
    assert "has not ended" in refused(tmp_path / "a")


@pytest.mark.parametrize(("score", "message"), [(101, "damaged"), ("90", "$.score does not follow the schema")])
def test_a_scorecard_must_follow_the_schema(tmp_path, refused, score, message):
    file = write_run(tmp_path / "one") / "scorecard.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"score": score}))
    assert message in refused(file.parent)


def test_only_the_runs_own_files_leave_the_machine(tmp_path, publish, dataset, hub_server):
    folder = write_run(tmp_path / "one")
    write_run(folder / "previous/older", failure="private words")
    for name in (".env", "notes.md", "pages/notes.md"):
        (folder / name).write_text("private words")
    with (folder / "journey.jsonl").open("a") as journey:
        journey.write('{"half an event": "private words')
    bucket = hub_server.create("bucket", "acme/runs")
    publish([folder], bucket="acme/runs")
    assert bucket.files
    assert not any(b"private words" in content for content in [*dataset.files.values(), *bucket.files.values()])


@pytest.mark.parametrize("name", ["report.md", "journey.jsonl", "pages", "pages/01-start.md"])
def test_a_symbolic_link_is_refused(tmp_path, refused, name):
    artifact = write_run(tmp_path / "one") / name
    artifact.symlink_to(artifact.rename(tmp_path / "elsewhere"))
    assert "symbolic link" in refused(tmp_path / "one")


def test_a_run_past_the_size_limit_is_refused(tmp_path, refused):
    with (write_run(tmp_path / "one") / "report.md").open("ab") as report:
        report.truncate(run_files.MAX_RUN_BYTES)
    assert "over 50 MB" in refused(tmp_path / "one")


@pytest.mark.parametrize("run_id", ["../../README.md", "a/b", ".git", "a\n", "x" * 101])
def test_a_run_id_cannot_steer_a_path(tmp_path, refused, run_id):
    assert "a run id may hold only" in refused(write_run(tmp_path / "one", run_id))


@pytest.mark.parametrize(
    "private",
    [
        {"docs_url": "quickstart.md"},
        {"docs_url": "http://localhost:8000/start"},
        {"docs_url": "https://10.0.0.8/start"},
        {"docs_url": "https://wiki.internal/start"},
        {"docs_url": "https://wiki.corp/start"},
        {"repository_url": "https://git/acme/sdk.git"},
        {"runtime": {"secrets": ["ACME_API_KEY"]}},
    ],
)
def test_a_private_run_needs_confirming(tmp_path, refused, publish, private):
    folder = write_run(tmp_path / "one", **private)
    assert "--public" in refused(folder)
    assert len(publish([folder], public=True).added) == 1


@pytest.mark.parametrize("variable", ["HF_TOKEN", "ACME_API_KEY", "MODEL_KEY"])
def test_a_secret_that_is_set_here_stops_every_run_and_is_not_shown(tmp_path, refused, monkeypatch, variable):
    runtime = {"secrets": ["ACME_API_KEY"], "model_base_url": "https://m.example", "model_api_key_env": "MODEL_KEY"}
    leak = write_run(tmp_path / "leak", failure=f"got {SECRET}", runtime=runtime)
    monkeypatch.setenv(variable, SECRET)
    message = refused(write_run(tmp_path / "clean"), leak, public=True)
    assert f"holds the value of {variable}" in message
    assert SECRET not in message


def test_a_coding_agents_key_is_sought_under_its_providers_name(tmp_path, refused, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    leak = write_run(tmp_path / "leak", failure=f"got {SECRET}", runtime={"reader": "codex"})
    assert "holds the value of OPENAI_API_KEY" in refused(leak)


def test_a_run_whose_docs_host_was_redacted_is_published(tmp_path, publish):
    folder = write_run(tmp_path / "one", docs_url="https://sk-1234-mend-the-quickstart.acme.dev/start")
    assert len(publish([folder]).added) == 1


def test_the_publishing_token_is_found_even_when_encoded(tmp_path, refused, hub_server):
    header = base64.b64encode(f"user:{hub_server.token}".encode()).decode()
    assert "the publishing token" in refused(write_run(tmp_path / "one", failure=header))


@pytest.mark.parametrize("before", ["\n", "\x1b[32m"])
def test_a_credential_after_a_line_break_or_a_colour_is_found_with_its_line(tmp_path, refused, before):
    folder = write_run(tmp_path / "one")
    shutil.copy(
        write_run(tmp_path / "leak", "one", failure=f"token:{before}{SHAPED}", redactor=Leaky()) / "journey.jsonl",
        folder,
    )
    assert "journey.jsonl:2 holds something shaped like a credential" in refused(folder)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("report.md", SHAPED.replace("_", "\\_")),
        ("report.md", f"[docs](https://docs.example/?token={SHAPED})"),
        ("report.md", f"```\n{SHAPED}\n```"),
        ("report.md", r'p\&ss\_w\<o\>rd\*"é\|9'),
        ("report.html", f"<p>{html.escape(SECRET)}</p>"),
        ("report.html", f"<b>{html.escape(SECRET[:4])}</b>{html.escape(SECRET[4:])}"),
        ("report.html", f'<a title="{SHAPED}">'),
        ("report.html", f"<!-- {SHAPED} -->"),
        ("fix.patch", "+url = postgres://app:hunter22@db/app\n"),
    ],
)
def test_markup_does_not_hide_a_secret(tmp_path, refused, name, text):
    (write_run(tmp_path / "one") / name).write_text(text)
    assert f"{name} holds" in refused(tmp_path / "one", secrets=[SECRET])


@pytest.mark.parametrize(
    "text",
    [
        f"Bearer {SHAPED} and {SECRET}",
        "postgres://app:hunter22@db/app and https://app:hunter22@example.com/a",
        "http://localhost:8000\n@app.get('/')",
        "redis://cache:6379\tme@example.com",
        "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg\nkqhkiG9w0BAQEF\n-----END PRIVATE KEY-----",
    ],
)
def test_what_was_scrubbed_is_not_refused(tmp_path, publish, text):
    redactor = Redactor([SECRET])
    folder = write_run(tmp_path / "one", name=text, failure=text, stop=Stop.SETUP_FAILED, redactor=redactor)
    (folder / "report.html").write_text(f'<a href="http://h:80">a@b</a><pre>{html.escape(redactor.scrub(text))}</pre>')
    assert len(publish([folder], secrets=[SECRET]).added) == 1

"""The real client before a Hub whose Jobs are local processes, with a folder for a bucket."""

import io
import json
import os
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from huggingface_hub import HfApi

from auditor.credentials import Credentials
from auditor.errors import HubError, UsageError
from auditor.suite import SuiteOptions, plan_suite, run_suite
from auditor.suite.jobs.bundle import pack, plan_for_jobs
from auditor.suite.jobs.dispatch import JobOptions, run_on_jobs, schedule_on_jobs
from auditor.suite.jobs.job_spec import JobSpec
from tests.support.hub import OWNER, landing, refusal
from tests.support.suites import BROKEN, conclusions, summary_of, write_audit

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")


class Jobs:
    def __init__(self, hub, folder):
        self.bucket, self._folder = folder / "bucket", folder
        self.specs, self.processes, self.schedules = [], [], []
        self.lose_after_a_delivery = set()
        self.options = {"token": hub.token, "poll_seconds": 0.05}
        self._lock = threading.Lock()
        hub.route("POST", "/api/jobs/me", lambda request: self.start(request.json))
        hub.route("GET", "/api/jobs/me", self._list)
        hub.route("GET", "/api/jobs/me/{job}", lambda request, job: self._info(int(job)))
        hub.route("POST", "/api/jobs/me/{job}/cancel", lambda request, job: self.kill(int(job)) or {})
        hub.route("POST", "/api/scheduled-jobs/me", self._schedule)
        hub.route("GET", "/api/buckets/{owner}/{name}/tree/{prefix*}", self._tree)

    def start(self, spec):
        """With the bucket's folder for the mount, and none of this process's variables."""
        [volume] = spec["volumes"]
        command = [self.bucket / volume["path"] if word == volume["mountPath"] else word for word in spec["command"]]
        env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TMPDIR": str(self._folder)}
        env |= {"PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"} | spec["environment"]
        with self._lock:
            self.processes.append(subprocess.Popen(command, env=env | spec.get("secrets", {}), start_new_session=True))
            self.specs.append(spec)
            return self._described(len(self.specs) - 1)

    def kill(self, job):
        if self.processes[job].poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.processes[job].pid, 9)
            self.processes[job].wait()

    def _info(self, job):
        shard = self.specs[job]["command"][-1]
        if shard in self.lose_after_a_delivery and any(self.bucket.glob(f"*/*/results/{shard[0]}/*")):
            self.lose_after_a_delivery.remove(shard)
            time.sleep(0.05)
            self.kill(job)
            raise refusal(404, "No such Job")
        return self._described(job)

    def _described(self, job):
        stage = {None: "RUNNING", 0: "COMPLETED"}.get(self.processes[job].poll(), "ERROR")
        return {"id": str(job), "owner": {"id": "1", "name": OWNER, "type": "user"}, "status": {"stage": stage}}

    def _list(self, request):
        name, _, value = request.query["label"][0].partition("=")
        return [self._described(job) for job, spec in enumerate(self.specs) if spec["labels"][name] == value]

    def _schedule(self, request):
        self.schedules.append(request.json)
        return {"id": "nightly", "owner": {"id": "1", "name": OWNER, "type": "user"}, **request.json}

    def _tree(self, request, owner, name, prefix):
        paths = (file.relative_to(self.bucket) for file in (self.bucket / prefix).rglob("*") if file.is_file())
        return [{"type": "file", "path": str(path), "size": 1, "xetHash": "0"} for path in paths]


@pytest.fixture
def jobs(hub_server, tmp_path_factory, monkeypatch):
    """A bucket's contents travel by a protocol of their own, so the client's two methods are replaced."""
    jobs = Jobs(hub_server, tmp_path_factory.mktemp("jobs"))

    def upload(api, bucket_id, *, add):
        for content, path in add:
            (jobs.bucket / path).parent.mkdir(parents=True, exist_ok=True)
            (jobs.bucket / path).write_bytes(content)

    def download(api, bucket_id, files):
        for remote, local in files:
            shutil.copyfile(jobs.bucket / remote.path, local)

    monkeypatch.setattr(HfApi, "batch_bucket_files", upload)
    monkeypatch.setattr(HfApi, "download_bucket_files", download)
    yield jobs
    for job in range(len(jobs.processes)):
        jobs.kill(job)


def test_a_suite_on_jobs_survives_a_lost_one_and_equals_the_local_suite(cli, jobs, hub_server, monkeypatch):
    monkeypatch.setenv("ACME_KEY", "a-secret-of-acme")
    write_audit(cli, "broken", BROKEN, runtime={"setup_commands": ["sleep 0.2"]})
    write_audit(cli, runtime={"secrets": ["ACME_KEY"]})
    plan, out = plan_suite([cli.folder], repeat=2), cli.folder / "audit-results"
    jobs.lose_after_a_delivery.add("1/2")
    hub_server.fail("/api/jobs/me", None, None, landing(503))
    run_on_jobs(plan, out, SuiteOptions(), JobOptions(jobs=2, **jobs.options))

    assert sorted(spec["command"][-1] for spec in jobs.specs) == ["1/2", "1/2", "2/2"]
    assert all(spec["secrets"] == {"ACME_KEY": "a-secret-of-acme"} for spec in jobs.specs)
    with zipfile.ZipFile(next(jobs.bucket.glob("*/*/results/1/000000.zip"))) as before_the_loss:
        assert json.loads(before_the_loss.read("summary.json"))["runs"][0] in summary_of(out)["runs"]
    run_suite(plan, cli.folder / "local", SuiteOptions(workers=2, credentials=Credentials.from_environment))
    assert conclusions(summary_of(out)) == conclusions(summary_of(cli.folder / "local"))


def test_a_shard_whose_jobs_all_fail_is_given_up_and_is_no_pass(cli, jobs, hub_server):
    hub_server.route("POST", "/api/jobs/me", lambda request: jobs.start(request.json | {"command": ["false"]}))
    summary = run_on_jobs(
        plan_suite([write_audit(cli)]), cli.folder / "out", SuiteOptions(), JobOptions(**jobs.options)
    )
    assert (len(jobs.specs), summary.exit_code) == (3, 3)


def test_an_interruption_cancels_the_jobs(cli, jobs):
    options = SuiteOptions()
    where = JobOptions(say=lambda news: options.cancel.set(), **jobs.options)
    summary = run_on_jobs(plan_suite([write_audit(cli)]), cli.folder / "out", options, where)
    assert (summary.exit_code, [process.wait(30) for process in jobs.processes]) == (130, [-9])


def test_a_schedule_makes_a_job_that_leaves_a_whole_suite_in_the_bucket(cli, jobs):
    said = schedule_on_jobs(plan_suite([write_audit(cli)]), "@daily", SuiteOptions(), JobOptions(**jobs.options))
    [schedule] = jobs.schedules
    assert (schedule["schedule"], "hf://buckets/acme/readiness-audit-runs/" in said) == ("@daily", True)
    jobs.start(schedule["jobSpec"])
    assert jobs.processes[0].wait(300) == 0
    [folder] = jobs.bucket.glob("*/*/results/suite-*")
    assert (folder / summary_of(folder)["runs"][0]["path"] / "report.html").exists()


def test_a_refusal_that_repeats_a_jobs_secret_is_shown_without_it(cli, jobs, hub_server, monkeypatch):
    monkeypatch.setenv("ACME_KEY", "a-secret-of-acme")
    hub_server.fail("/api/jobs/me", refusal(422, "Bad value a-secret-of-acme"))
    plan = plan_suite([write_audit(cli, runtime={"secrets": ["ACME_KEY"]})])
    with pytest.raises(HubError, match=r"Bad value \[redacted\]"):
        run_on_jobs(plan, cli.folder / "out", SuiteOptions(), JobOptions(**jobs.options))


def test_a_public_bucket_is_sent_nothing(cli, jobs, hub_server):
    hub_server.create("bucket", "acme/open")
    where = JobOptions(bucket="acme/open", **jobs.options)
    with pytest.raises(UsageError, match="is public"):
        run_on_jobs(plan_suite([write_audit(cli)]), cli.folder / "out", SuiteOptions(), where)
    assert not jobs.bucket.exists()


def test_the_bundle_holds_what_git_tracks_and_nothing_hidden_or_stray(cli):
    file = write_audit(cli)
    for name in ("src/included.py", ".env", "docs/stray.pem"):
        cli.write(name, "x")
    subprocess.run("git init -q && git add src .env docs/hello.md", shell=True, cwd=cli.folder, check=True)
    with zipfile.ZipFile(
        io.BytesIO(pack(JobSpec(plan=plan_suite([file]), workers=1, max_cost_usd=None, fix=False)))
    ) as z:
        local = {name for name in z.namelist() if name.startswith("files/")}
        assert "auditor/suite/jobs/shard.py" in z.namelist()
    assert local == {"files/", "files/.git/", "files/docs/hello.md", "files/src/included.py"}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"target": {"docs_url": "http://localhost:8000"}}, "cannot reach"),
        ({"runtime": {"sandbox_backend": "docker"}}, "no Docker engine"),
        ({"runtime": {"secrets": ["KEY@api.test"], "network": "packages"}}, "hf-jobs: the secret KEY is bound"),
    ],
)
def test_what_a_job_cannot_do_is_refused_beforehand(cli, tables, message):
    with pytest.raises(UsageError, match=message):
        plan_for_jobs(plan_suite([write_audit(cli, **tables)]))


def test_in_a_job_auto_means_a_hugging_face_sandbox(cli):
    [audit] = plan_for_jobs(plan_suite([write_audit(cli)], sandbox_backend="auto")).audits.values()
    assert audit.runtime.sandbox_backend == "hf"

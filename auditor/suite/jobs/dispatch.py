"""Sends a suite's shards to Jobs, replaces those that are lost, and gathers the results through a bucket."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from huggingface_hub import BucketFile, Volume
from huggingface_hub.errors import HfHubHTTPError

from auditor.errors import HubError
from auditor.hub.client import Hub, checked_name
from auditor.hub.deployment import SPACE_NAME
from auditor.models.access import secret_variables
from auditor.reports.folder import SUMMARY, holding
from auditor.reports.suite.suite_folder import read_summary, set_aside_earlier
from auditor.suite.jobs.bundle import pack, plan_for_jobs
from auditor.suite.jobs.job_spec import BUNDLE, REQUIREMENTS, RESULTS, JobSpec, unpack
from auditor.suite.runner import GRACE_SECONDS, MAX_ATTEMPTS, SuiteOptions
from auditor.suite.stored_results import gather
from auditor.suite.suite_plan import SuitePlan, slots_of
from auditor.summary import Shard, Summary
from auditor.threads import in_background

IMAGE = "python:3.12-bookworm"
MAX_JOBS_PER_SHARD = 3
_MOUNT = "/suite"
_LABEL = "readiness-audit-shard"
_START = (
    f'cd "$(mktemp -d)" && python -m zipfile -e "$1/{BUNDLE}" . && python -m pip install --quiet -r {REQUIREMENTS} '
    '&& exec python -m auditor.suite.jobs.shard "$@"'
)
_SPARE_SECONDS = 900
_UNDER_WAY = ("SCHEDULING", "RUNNING")
_POLL_SECONDS = 0.05


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    token: str
    jobs: int = 1
    bucket: str | None = None
    poll_seconds: float = 15
    say: Callable[[str], None] = lambda news: None


def run_on_jobs(plan: SuitePlan, folder: Path, options: SuiteOptions, jobs: JobOptions) -> Summary:
    dispatch = _Dispatch(plan, options, jobs)
    with holding(folder), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        set_aside_earlier(folder, for_suite=True)
        count = min(jobs.jobs, len(slots_of(plan.outline)))
        work = in_background(lambda: dispatch.see_through(count, Path(scratch)))
        while not work.done() and not options.cancel.is_set():
            wait([work], _POLL_SECONDS)
        wait([work], GRACE_SECONDS)
        shards = {file.parent: read_summary(file.parent) for file in sorted(Path(scratch).glob(f"shard-*/{SUMMARY}"))}
        if work.done() and not shards:
            work.result()
        summary = gather(dispatch.plan.outline, shards, folder, interrupted=options.cancel.is_set())
        if work.done():
            work.result()
        else:
            jobs.say("Some Jobs may still be running; see `hf jobs ps`.")
        return summary


def schedule_on_jobs(plan: SuitePlan, schedule: str, options: SuiteOptions, jobs: JobOptions) -> str:
    """Schedules the suite as one Job per firing, and returns a message that says where the results will be."""
    dispatch = _Dispatch(plan, options, jobs)
    dispatch.send_bundle()
    create = partial(dispatch.hub.api.create_scheduled_job, schedule=schedule, concurrency=False, **dispatch.spec(None))
    answer = in_background(create)  # Never retried, since a second try could leave two schedules.
    made = dispatch.hub.persist("schedule the Job", answer.result)
    return f"Scheduled as {made.id}. Results go to hf://buckets/{dispatch.bucket}/{dispatch.prefix}/{RESULTS}/"


def _secrets_for(plan: SuitePlan, hub_token: str) -> dict[str, str]:
    """Returns only the secrets that the audits use.

    Cells whose secret is not set are skipped, as they would be here.
    """
    secrets: dict[str, str] = {}
    for runtime in (audit.runtime for audit in plan.audits.values()):
        secrets |= {name: os.environ[name] for name in secret_variables(runtime) if name in os.environ}
        if runtime.sandbox_backend == "hf" or (runtime.reader == "agent" and not runtime.model_base_url):
            secrets["HF_TOKEN"] = hub_token
    return secrets


class _Dispatch:
    def __init__(self, plan: SuitePlan, options: SuiteOptions, jobs: JobOptions) -> None:
        self.plan = plan_for_jobs(plan)
        self._secrets = _secrets_for(self.plan, jobs.token)
        self.hub = Hub(jobs.token, secrets=self._secrets.values())
        self.bucket = checked_name(jobs.bucket, "bucket") if jobs.bucket else ""
        self.prefix = f"suites/{plan.outline.suite_id}"
        self._options, self._jobs = options, jobs
        spec = JobSpec(plan=self.plan, workers=options.workers, max_cost_usd=options.max_cost_usd, fix=options.fix)
        self._bundle = pack(spec)

    def see_through(self, count: int, scratch: Path) -> None:
        self.send_bundle()
        shards = [Shard(index=index, count=count) for index in range(1, count + 1)]
        tended = [in_background(partial(self._tend, shard, scratch)) for shard in shards]
        wait(tended)
        for shard in tended:
            shard.result()

    def send_bundle(self) -> None:
        self.bucket = self.bucket or f"{self.hub.user_name()}/{SPACE_NAME}-runs"
        self.hub.persist(f"send the suite to the bucket {self.bucket}", self._upload)

    def spec(self, shard: Shard | None) -> dict[str, Any]:
        audits = [self.plan.audits[slot.cell] for slot in slots_of(self.plan.for_shard(shard).outline)]
        seconds = [MAX_ATTEMPTS * (audit.runtime.max_run_seconds + _SPARE_SECONDS) for audit in audits]
        return {
            "image": IMAGE,
            "command": ["sh", "-c", _START, "sh", _MOUNT, *([str(shard)] if shard else [])],
            "env": {"PYTHON_DOTENV_DISABLED": "1"},
            "secrets": self._secrets,
            "timeout": round(sum(seconds) / self._options.workers + max(seconds)),
            "volumes": [Volume(type="bucket", source=self.bucket, path=self.prefix, mount_path=_MOUNT)],
        }

    def _upload(self) -> None:
        self.hub.require_private_bucket(self.bucket)
        self.hub.api.batch_bucket_files(self.bucket, add=[(self._bundle, f"{self.prefix}/{BUNDLE}")])

    def _tend(self, shard: Shard, scratch: Path) -> None:
        for attempt in range(1, MAX_JOBS_PER_SHARD + 1):
            if self._options.cancel.is_set():
                break
            job = self.hub.persist(f"start a Job for shard {shard}", partial(self._start, shard, attempt))
            self._jobs.say(f"Shard {shard}: Job {job} started")
            stage = self._await(job)
            self._jobs.say(f"Shard {shard}: Job {job} {stage.lower()}")
            if stage in ("COMPLETED", "CANCELED"):
                break
            self._jobs.say(f"`hf jobs logs {job}` may say why.")
        self.hub.persist(f"fetch shard {shard} from {self.bucket}", partial(self._fetch, shard, scratch))

    def _start(self, shard: Shard, attempt: int) -> str:
        """Starts a shard's Job and returns its id.

        It looks for the Job first, since a failed request may have made it.
        """
        labels = {_LABEL: f"{self.plan.outline.suite_id}-{shard.index}-{attempt}"}
        for job in self.hub.api.list_jobs(labels=labels):
            return job.id
        return self.hub.api.run_job(labels=labels, **self.spec(shard)).id

    def _await(self, job: str) -> str:
        """Waits for a Job and returns its last stage. If the wait is cut short, the Job is cancelled."""
        stage, stop = "RUNNING", self._options.cancel
        try:
            while stage in _UNDER_WAY and not stop.wait(self._jobs.poll_seconds):
                stage = self.hub.persist(f"ask after the Job {job}", partial(self._stage, job))
        finally:
            if stage in _UNDER_WAY:
                self._cancel(job)
        return "CANCELED" if stop.is_set() else stage

    def _cancel(self, job: str) -> None:
        try:
            self.hub.persist(f"cancel the Job {job}", partial(self.hub.api.cancel_job, job_id=job))
        except HubError as error:
            self._jobs.say(str(error))

    def _stage(self, job: str) -> str:
        try:
            return str(self.hub.api.inspect_job(job_id=job).status.stage)
        except HfHubHTTPError as error:
            if error.response.status_code == HTTPStatus.NOT_FOUND:
                return "DELETED"
            raise

    def _fetch(self, shard: Shard, scratch: Path) -> None:
        tray, unpacked = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
        tree = self.hub.api.list_bucket_tree(self.bucket, self.prefix, recursive=True)
        own = f"{self.prefix}/{RESULTS}/{shard.index}/"
        files = [file for file in tree if isinstance(file, BucketFile) and file.path.startswith(own)]
        self.hub.api.download_bucket_files(self.bucket, [(file, tray / Path(file.path).name) for file in files])
        unpack(tray.iterdir(), unpacked)
        # The rename is atomic, which matters because Ctrl-C reads whatever is there.
        unpacked.rename(scratch / f"shard-{shard.index}")

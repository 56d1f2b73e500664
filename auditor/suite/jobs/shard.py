"""Runs inside a Job, in the unpacked bundle: `python -m auditor.suite.jobs.shard BUCKET_FOLDER [I/N]`.

Runs are made on the Job's own disk, since a mounted bucket is only trusted to take whole new files. Each is delivered
as it ends, so the Job that replaces a lost one takes up where that one stopped.
"""

import io
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from auditor.credentials import Credentials
from auditor.reports.folder import SUMMARY
from auditor.suite.jobs.job_spec import FILES, JOB_SPEC, RESULTS, JobSpec, unpack
from auditor.suite.runner import OnResult, SuiteOptions, run_suite
from auditor.suite.suite_plan import Slot, SuitePlan, outline_of, parse_shard
from auditor.summary import Summary

_FOLDER = Path("audit-results")


def run_shard(spec: JobSpec, bucket: Path, shard: str) -> None:
    plan = spec.plan.for_shard(part := parse_shard(shard))
    tray = bucket / RESULTS / str(part.index)
    tray.mkdir(parents=True, exist_ok=True)
    unpack(tray.glob("*.zip"), _FOLDER)

    def deliver(slot: Slot | None = None, result: object = None) -> None:
        files = [_FOLDER / SUMMARY, *((_FOLDER / slot.path).rglob("*") if slot else [])]
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, file.relative_to(_FOLDER))
        (tray / f"{len(list(tray.iterdir())):06}.zip").write_bytes(buffer.getvalue())

    _run(spec, plan, deliver)
    deliver()


def run_whole(spec: JobSpec, bucket: Path) -> int:
    """Runs the whole suite for one firing of a schedule. Returns its exit code, so that the Hub shows failed nights."""
    outline = spec.plan.outline
    plan = spec.plan.model_copy(update={"outline": outline_of(outline.cells, outline.repeat, outline.gate)})
    summary = _run(spec, plan, lambda slot, result: None)
    for file in filter(Path.is_file, _FOLDER.rglob("*")):
        copy = bucket / RESULTS / summary.suite_id / file.relative_to(_FOLDER)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return summary.exit_code


def _run(spec: JobSpec, plan: SuitePlan, on_result: OnResult) -> Summary:
    options = SuiteOptions(
        workers=spec.workers,
        max_cost_usd=spec.max_cost_usd,
        fix=spec.fix,
        resume=True,
        credentials=Credentials.from_environment,
        on_result=on_result,
    )
    return run_suite(plan, _FOLDER, options)


def track_files(folder: Path) -> None:
    """Has Git track every unpacked file. Only tracked files were sent, so none may count as ignored here."""
    for top in sorted(marker.parent for marker in folder.rglob(".git")):
        subprocess.run(["git", "init", "-q"], cwd=top, check=True)
        subprocess.run(["git", "add", "--all", "--force"], cwd=top, check=True)


def main(bucket: str, shard: str | None = None) -> int:
    track_files(FILES)
    spec = JobSpec.model_validate_json(Path(JOB_SPEC).read_bytes())
    if not shard:
        return run_whole(spec, Path(bucket))
    run_shard(spec, Path(bucket), shard)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

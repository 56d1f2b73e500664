"""Runs inside a Job, in the unpacked parcel: `python -m auditor.suite.jobs.shard BUCKET_FOLDER [I/N]`.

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
from auditor.reports.suite.folder import SUMMARY
from auditor.suite.jobs.order import FILES, ORDER, RESULTS, Order, unpack
from auditor.suite.plan import Plan, Slot, outline_of, parse_shard
from auditor.suite.runner import OnResult, SuiteOptions, run_suite
from auditor.summary import Summary

_FOLDER = Path("audit-results")


def run_shard(order: Order, bucket: Path, shard: str) -> None:
    plan = order.plan.for_shard(part := parse_shard(shard))
    tray = bucket / RESULTS / str(part.index)
    tray.mkdir(parents=True, exist_ok=True)
    unpack(tray.glob("*.zip"), _FOLDER)

    def deliver(slot: Slot | None = None, result: object = None) -> None:
        files = [_FOLDER / SUMMARY, *((_FOLDER / slot.path).rglob("*") if slot else [])]
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, file.relative_to(_FOLDER))
        (tray / f"{len(list(tray.iterdir())):06}.zip").write_bytes(buffer.getvalue())

    _run(order, plan, deliver)
    deliver()


def run_whole(order: Order, bucket: Path) -> int:
    """One firing of a schedule. Its exit code is the suite's, so that the Hub shows which nights failed."""
    outline = order.plan.outline
    plan = order.plan.model_copy(update={"outline": outline_of(outline.cells, outline.repeat, outline.gate)})
    summary = _run(order, plan, lambda slot, result: None)
    for file in filter(Path.is_file, _FOLDER.rglob("*")):
        copy = bucket / RESULTS / summary.suite_id / file.relative_to(_FOLDER)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return summary.exit_code


def _run(order: Order, plan: Plan, on_result: OnResult) -> Summary:
    options = SuiteOptions(
        workers=order.workers,
        max_cost_usd=order.max_cost_usd,
        fix=order.fix,
        resume=True,
        credentials=Credentials.from_environment,
        on_result=on_result,
    )
    return run_suite(plan, _FOLDER, options)


def track_files(folder: Path) -> None:
    """Nothing private was sent, so a file that a .gitignore matches was tracked at home, and must be so here."""
    for top in sorted(marker.parent for marker in folder.rglob(".git")):
        subprocess.run(["git", "init", "-q"], cwd=top, check=True)
        subprocess.run(["git", "add", "--all", "--force"], cwd=top, check=True)


def main(bucket: str, shard: str | None = None) -> int:
    track_files(FILES)
    order = Order.model_validate_json(Path(ORDER).read_bytes())
    if not shard:
        return run_whole(order, Path(bucket))
    run_shard(order, Path(bucket), shard)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

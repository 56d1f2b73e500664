"""Publishes runs to a dataset. Every run is checked before any is uploaded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from auditor.errors import AuditError, HubError, UsageError
from auditor.hub.client import FILES_PER_COMMIT, Hub, checked_name
from auditor.hub.dataset import SHARED_FILES, Dataset
from auditor.hub.row import Row
from auditor.hub.run_files import MAX_RUN_BYTES, run_folders
from auditor.hub.run_vetting import VettedRun, Vetter
from auditor.reports.folder import ARTIFACTS, PAGES

RUNS_PER_COMMIT = (FILES_PER_COMMIT - SHARED_FILES) // len(set(ARTIFACTS) - {PAGES})


@dataclass(frozen=True, kw_only=True)
class Publication:
    added: tuple[Row, ...]
    already_there: tuple[Row, ...]
    headlines: Mapping[str, str]
    """Each run's verdict as its report words it, by run id."""
    url: str
    """The dataset's page."""
    notes: tuple[str, ...]
    """Further messages for the user, such as that copying to the bucket failed."""

    def url_of(self, row: Row) -> str:
        return f"{self.url}/tree/main/{row.path}"


def publish(
    folders: Iterable[Path],
    *,
    dataset: str,
    token: str,
    bucket: str | None = None,
    secrets: Iterable[str] = (),
    public: bool = False,
) -> Publication:
    """Publishes the runs in these folders. It is safe to repeat.

    Raises `UsageError` for a run that may not be published, and `HubError` if the Hub fails. `secrets` are further
    values to scan for. `public` confirms runs that read private docs or were given secrets.
    """
    if not token or not token.strip():
        raise UsageError("publishing needs a Hub token with write access to the dataset")
    hub = Hub(token)
    results = Dataset(hub, dataset)
    bucket = checked_name(bucket, "bucket") if bucket else None
    vetter = Vetter({**dict.fromkeys(secrets, "a secret"), token: "the publishing token"}, public=public)
    runs = _each_once(vetter.vet(folder) for folder in run_folders(map(Path, folders)))

    notes = []
    # Private, so that a mistyped name shows nothing to anyone.
    if results.create_if_missing(private=True):
        notes.append(f"{results.name} did not exist, so it was created as private. Its settings can make it public.")
    added = _add_all(results, runs)
    if bucket and (failure := _copy_to_bucket(hub, bucket, runs)):
        notes.append(f"{failure} The dataset is complete; publishing again retries the copy.")
    return Publication(
        added=tuple(run.row for run in runs if run.row.run_id in added),
        already_there=tuple(run.row for run in runs if run.row.run_id not in added),
        headlines={run.row.run_id: run.headline for run in runs},
        url=results.url,
        notes=tuple(notes),
    )


def read_index(dataset: str, *, token: str | None = None) -> list[Row]:
    """Returns the dataset's rows in order of publication. With no token, it asks as an anonymous visitor."""
    return Dataset(Hub(token), dataset).rows()


def _each_once(runs: Iterable[VettedRun]) -> list[VettedRun]:
    by_id: dict[str, VettedRun] = {}
    for run in runs:
        if (first := by_id.setdefault(run.row.run_id, run)).digests != run.digests:
            raise UsageError(f"{first.folder} and {run.folder} differ but have one run id; name only one of them")
    if not by_id:
        raise UsageError("there is no run to publish")
    return list(by_id.values())


def _add_all(results: Dataset, runs: Sequence[VettedRun]) -> set[str]:
    added: set[str] = set()
    done = 0
    for batch in _batches(runs):
        try:
            added |= results.add(batch)
        except AuditError as error:
            if not done:
                raise
            raise HubError(
                f"{error} {done} of {len(runs)} runs are published; publishing again adds the rest."
            ) from None
        done += len(batch)
    return added


def _copy_to_bucket(hub: Hub, bucket: str, runs: Sequence[VettedRun]) -> AuditError | None:
    try:
        for batch in _batches(runs):
            files = [(content, path) for run in batch for path, content in run.files().items()]
            hub.persist(f"copy to the bucket {bucket}", partial(hub.api.batch_bucket_files, bucket, add=[*files]))
    except AuditError as error:
        return error
    return None


def _batches(runs: Sequence[VettedRun]) -> Iterator[list[VettedRun]]:
    batch: list[VettedRun] = []
    for run in runs:
        if len(batch) == RUNS_PER_COMMIT or sum(other.size for other in batch) + run.size > MAX_RUN_BYTES:
            yield batch
            batch = []
        batch.append(run)
    yield batch

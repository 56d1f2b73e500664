"""A results dataset. Every change reads one revision and commits on top of it, so no publisher undoes another."""

from collections.abc import Sequence
from functools import partial
from http import HTTPStatus

from huggingface_hub.errors import HfHubHTTPError

from auditor.hub.card import CARD, SCHEMA, updated_card
from auditor.hub.client import Hub, checked_name
from auditor.hub.index import Index
from auditor.hub.row import Row
from auditor.hub.run_vetting import VettedRun
from auditor.reports.folder import PAGES
from auditor.schemas import schema_text
from auditor.text import count

SHARED_FILES = 4
"""How many files a commit may hold besides runs: the card, the schema and two parts of the index."""


class Dataset:
    def __init__(self, hub: Hub, name: str) -> None:
        self._hub = hub
        self.name = checked_name(name, "dataset")
        self.url = hub.url("dataset", self.name)

    def rows(self) -> list[Row]:
        return self._hub.persist(f"read {self.name}", lambda: self._index_at(self._head()).rows())

    def read(self, path: str) -> bytes | None:
        return self._hub.persist(f"read {path}", partial(self._hub.read, self.name, path, "main"))

    def create_if_missing(self, *, private: bool) -> bool:
        """Creates the dataset and returns True if it was missing.

        It looks first, since the token may not allow creating.
        """

        def create() -> bool:
            if self._hub.api.repo_exists(self.name, repo_type="dataset"):
                return False
            self._hub.api.create_repo(self.name, repo_type="dataset", private=private, exist_ok=True)
            return True

        return self._hub.persist(f"open or create the dataset {self.name}", create)

    def describe(self) -> None:
        def commit() -> None:
            head = self._head()
            if files := self._outdated_descriptions(head, self._index_at(head)):
                self._hub.commit("dataset", self.name, files, parent=head, message="Describe the dataset")

        self._hub.persist(f"write the card of {self.name}", commit)

    def add(self, runs: Sequence[VettedRun]) -> set[str]:
        """Adds the runs in one commit. Returns the ids of those that were not there already."""
        added: set[str] = set()

        def commit() -> None:
            head = self._head()
            index = self._index_at(head)
            present = index.run_ids()
            if not (new := [run for run in runs if run.row.run_id not in present]):
                return
            files = {path: content for run in new for path, content in _without_pages(run).items()}
            files |= index.files_adding([run.row for run in new]) | self._outdated_descriptions(head, index)
            # A commit can succeed even though its response is lost, so its runs count as added unless it is clearly
            # refused.
            offered = {run.row.run_id for run in new} - added
            added.update(offered)
            try:
                self._hub.commit("dataset", self.name, files, parent=head, message=f"Add {count(len(new), 'run')}")
            except HfHubHTTPError as error:
                if error.response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
                    added.difference_update(offered)
                raise

        self._hub.persist(f"publish to {self.name}", commit)
        return added

    def _head(self) -> str:
        return self._hub.head("dataset", self.name)

    def _index_at(self, revision: str) -> Index:
        return Index(partial(self._hub.read, self.name, revision=revision))

    def _outdated_descriptions(self, revision: str, index: Index) -> dict[str, bytes]:
        found = {path: self._hub.read(self.name, path, revision) for path in (CARD, SCHEMA)}
        wanted = {
            CARD: updated_card(found[CARD], index.records()),
            SCHEMA: schema_text("scorecard.schema.json").encode(),
        }
        return {path: content for path, content in wanted.items() if content != found[path]}


def _without_pages(run: VettedRun) -> dict[str, bytes]:
    """Returns a run's files without its pages, which the journey also holds. The Hub allows only 100,000 files."""
    return {path: content for path, content in run.files().items() if not path.startswith(f"{run.row.path}/{PAGES}/")}

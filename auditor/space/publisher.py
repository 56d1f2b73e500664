"""Publishes the Space's runs in the background, so that no result waits for the Hub."""

import logging
from typing import Literal, NamedTuple

from auditor import hub
from auditor.errors import UsageError
from auditor.redaction import Redactor
from auditor.space.live_run import LiveRun, Upload
from auditor.space.settings import Settings
from auditor.space.visitors import Clock
from auditor.threads import in_background

DEADLINE_SECONDS = 30
"""After this long the visitor may try again. The first attempt continues, and a run is never added twice."""

_log = logging.getLogger(__name__)


class PublishStatus(NamedTuple):
    state: Literal["unavailable", "ready", "uploading", "late", "failed", "published"]
    url: str = ""
    reason: str = ""
    """Given only if the run itself was refused. The Hub's errors are about the owner's token, and go to the log."""

    @property
    def can_start(self) -> bool:
        return self.state in ("ready", "late", "failed")


class Publisher:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self.count = 0
        """How many runs it has published."""

    def status(self, run: LiveRun) -> PublishStatus:
        # An invalid run says nothing about the docs, and may say something about the visitor's account.
        if not self._settings.publishes or not run.card or run.card.status == "invalid":
            return PublishStatus("unavailable")
        if not run.upload:
            return PublishStatus("ready")
        url, deadline = run.upload
        if not url.done():
            return PublishStatus("uploading" if self._clock() < deadline else "late")
        if error := url.exception():
            reason = str(error).replace(f"{run.folder}/", "") if isinstance(error, UsageError) else ""
            return PublishStatus("failed", reason=reason)
        return PublishStatus("published", url.result())

    def start(self, run: LiveRun, secrets: list[str]) -> None:
        """Starts the upload, if the run's status allows it. A run that contains one of `secrets` is refused."""
        if self.status(run).can_start:
            run.upload = Upload(in_background(lambda: self._upload(run, secrets)), self._clock() + DEADLINE_SECONDS)

    def _upload(self, run: LiveRun, secrets: list[str]) -> str:
        settings = self._settings
        try:
            publication = hub.publish(
                [run.folder],
                dataset=settings.dataset or "",
                token=settings.publish_token or "",
                bucket=settings.bucket,
                secrets=secrets,
            )
        except Exception as error:
            scrub = Redactor([*secrets, settings.publish_token or ""]).scrub
            _log.error("A run was not published: %s", scrub(repr(error)))
            raise
        self.count += 1
        for note in publication.notes:
            _log.warning(note)
        return publication.url_of([*publication.added, *publication.already_there][0])

"""The error tree. A library's errors are translated into these once, at the boundary that calls it."""

from typing import Literal

from auditor.stops import Stop

PageProblem = Literal[
    "not_found",
    "forbidden",
    "login_wall",
    "javascript_shell",
    "unreachable",
    "too_large",
    "not_a_document",
    "refused",
    "rate_limited",
]
FileProblem = Literal["missing", "directory", "unreadable", "read_only", "too_large", "no_space", "outside"]


class AuditError(Exception):
    """The base of all our errors. Its message is written for the user."""


class UsageError(AuditError):
    """A bad command line, config or run folder."""


class GitError(UsageError):
    """Git failed to list the ignored files, so every file is treated as private."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"files that Git ignores are private, and it is not known which those are: {reason}")


class PageError(AuditError):
    """A page cannot be read. `refused` and `rate_limited` are caused by us; the other problems are the site's."""

    def __init__(self, url: str, problem: PageProblem, detail: str) -> None:
        super().__init__(f"{url}: {detail}")
        self.url, self.problem, self.detail = url, problem, detail


class FileError(AuditError):
    """A file in a healthy sandbox cannot be read or written."""

    def __init__(self, path: str, problem: FileProblem, detail: str) -> None:
        super().__init__(f"{path}: {detail}")
        self.path, self.problem = path, problem


class HubError(AuditError):
    """The Hub failed or refused. Nothing local has changed, so the same request can be made again."""


class RunError(AuditError):
    """An error that ends the run. `stop` is the reason that is recorded."""

    stop = Stop.CRASHED


class ChecksAlreadyPassError(RunError):
    stop = Stop.CHECKS_ALREADY_PASS


class BrokenCheckError(RunError):
    stop = Stop.BROKEN_CHECK


class DocsUnavailableError(RunError):
    stop = Stop.DOCS_UNAVAILABLE


class SandboxError(RunError):
    stop = Stop.SANDBOX_FAILED


class ImageUnavailableError(SandboxError):
    """The Docker engine does not have the image, and cannot pull it."""


class SetupError(RunError):
    stop = Stop.SETUP_FAILED


class ServiceError(SetupError):
    """A service could not be started in a healthy sandbox."""


class ReaderUnavailableError(RunError):
    stop = Stop.READER_UNAVAILABLE


class ModelUnavailableError(RunError):
    stop = Stop.MODEL_UNAVAILABLE


class ModelRefusedError(RunError):
    stop = Stop.MODEL_REFUSED


class NoCreditError(RunError):
    stop = Stop.NO_CREDIT


class RunEndedError(RunError):
    """Raised in threads that are still working when the run is ended from outside."""

    stop = Stop.INTERRUPTED

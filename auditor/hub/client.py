"""The Hub client: it uses one explicit token, limits every wait, and raises errors that a user can act on."""

import math
import random
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from typing import Literal, TypeVar

from huggingface_hub import (
    CommitOperation,
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    get_session,
    get_token,
    hf_hub_url,
)
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RemoteEntryNotFoundError
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    hf_raise_for_status,
    httpx,
    parse_ratelimit_headers,
    validate_repo_id,
)
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_before_delay

from auditor.errors import AuditError, HubError, UsageError
from auditor.redaction import Redactor
from auditor.text import count, one_line
from auditor.threads import in_background

T = TypeVar("T")
RepoType = Literal["dataset", "space"]

FILES_PER_COMMIT = 100
ATTEMPT_SECONDS = 120.0
PATIENCE_SECONDS = 240.0
"""The time limit for all attempts at one operation together."""
FIRST_PAUSE_SECONDS = 0.25
MAX_PAUSE_SECONDS = 8.0
MAX_OUTAGES = 5
"""Only failures of the Hub itself count. A commit conflict means that another publisher got through."""

_LOST_RACE = (HTTPStatus.CONFLICT, HTTPStatus.PRECONDITION_FAILED)
_ADVICE: dict[int | None, str] = {
    HTTPStatus.UNAUTHORIZED: "Check the name, and that the token is valid and has access.",
    HTTPStatus.PAYMENT_REQUIRED: "The account needs a paid plan for this.",
    HTTPStatus.FORBIDDEN: "The token needs write access there.",
    HTTPStatus.NOT_FOUND: "Check the name, and that the token has access.",
}


class Hub:
    def __init__(self, token: str | None, *, secrets: Iterable[str] = ()) -> None:
        """`secrets` are other values that will be sent, and that an error might repeat."""
        # Given None, the library would use whatever token the machine has.
        self._token: str | Literal[False] = (token or "").strip() or False
        self._redactor = Redactor([token or "", *secrets])
        self.api = HfApi(token=self._token)

    def url(self, repo_type: RepoType, name: str) -> str:
        return f"{self.api.endpoint}/{repo_type}s/{name}"

    def persist(self, purpose: str, work: Callable[[], T]) -> T:
        """Tries `work` until it succeeds. It must be safe to repeat, since a request can land and still fail."""
        outages = 0

        def may_pass(error: BaseException) -> bool:
            nonlocal outages
            if _status_of(error) in _LOST_RACE:
                return True
            outages += 1
            return _is_outage(error) and outages < MAX_OUTAGES

        retrying = Retrying(
            retry=retry_if_exception(may_pass), wait=_pause, stop=stop_before_delay(PATIENCE_SECONDS), reraise=True
        )
        try:
            # The library's shared client has no timeout, so we limit how long we wait for it.
            return retrying(lambda: in_background(work).result(ATTEMPT_SECONDS))
        except AuditError:
            raise
        except Exception as error:  # Its native uploader raises built-in errors of many kinds.
            raise HubError(f"Could not {purpose}: {self._redactor.scrub(_explain(error))}") from None

    def user_name(self) -> str:
        return str(self.persist("find whose token this is", self.api.whoami)["name"])

    def require_private_bucket(self, bucket: str) -> None:
        """Creates the bucket if it is missing, and raises an error if it is public."""
        self.api.create_bucket(bucket, private=True, exist_ok=True)
        if not self.api.bucket_info(bucket).private:
            raise UsageError(
                f"the bucket {bucket} exists and is public, so it would show your docs and checks; "
                "make it private, or name another with --bucket"
            )

    def head(self, repo_type: RepoType, name: str) -> str:
        info = self.api.dataset_info if repo_type == "dataset" else self.api.space_info
        return str(info(name, expand=["sha"]).sha)  # Otherwise the answer lists every file.

    def read(self, dataset: str, path: str, revision: str) -> bytes | None:
        """Downloads a file, or returns None if it is missing.

        It skips the library's cache, which keeps every revision.
        """
        url = hf_hub_url(dataset, path, repo_type="dataset", revision=revision, endpoint=self.api.endpoint)
        response = get_session().get(url, headers=build_hf_headers(token=self._token))
        try:
            hf_raise_for_status(response)
        except RemoteEntryNotFoundError:
            return None
        return response.content

    def commit(
        self, repo_type: RepoType, name: str, changes: Mapping[str, bytes | None], *, parent: str, message: str
    ) -> str:
        """Commits the changes, where None deletes a file, and returns the new head.

        Fails with 412 if `parent` is stale.
        """
        operations: list[CommitOperation] = [
            CommitOperationDelete(path) if content is None else CommitOperationAdd(path, content)
            for path, content in changes.items()
        ]
        made = self.api.create_commit(
            name, operations, repo_type=repo_type, parent_commit=parent, commit_message=message
        )
        return made.oid


def own_token() -> str:
    """Returns the Hub token of this machine's user. Only the command line may call it."""
    if not (token := get_token()):
        raise UsageError("this needs a Hub token with write access: set HF_TOKEN, or run `hf auth login`")
    return token


def checked_name(name: str, what: str) -> str:
    # Not echoed: people paste a token where a name belongs.
    problem = UsageError(f"name the {what} as OWNER/NAME, such as acme/readiness-audit")
    if (name := name.strip().removesuffix("/")).count("/") != 1:
        raise problem
    try:
        validate_repo_id(name)
    except HFValidationError:
        raise problem from None
    return name


def _status_of(error: BaseException) -> int | None:
    return error.response.status_code if isinstance(error, HfHubHTTPError) else None


def _is_outage(error: BaseException) -> bool:
    if status := _status_of(error):
        return status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    return isinstance(error, httpx.TransportError | TimeoutError)


def _pause(state: RetryCallState) -> float:
    """Returns the seconds to wait before a retry. They are random, so that publishers do not collide twice."""
    ceiling = min(FIRST_PAUSE_SECONDS * 2**state.attempt_number, MAX_PAUSE_SECONDS)
    return _wait_asked_for(state.outcome.exception() if state.outcome else None) + random.uniform(0, ceiling)


def _wait_asked_for(error: BaseException | None) -> int:
    if not isinstance(error, HfHubHTTPError):
        return 0
    headers = error.response.headers
    if (limit := parse_ratelimit_headers(headers)) and limit.remaining == 0:
        return limit.reset_in_seconds
    asked = headers.get("Retry-After", "")
    return int(asked) if asked.isdecimal() else 0


def _explain(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "the Hub did not answer in time. Try again later."
    if not isinstance(error, HfHubHTTPError):
        return f"{one_line(str(error)).rstrip('.') or type(error).__name__}."
    status = error.response.status_code
    said = one_line(error.server_message or error.response.reason_phrase).rstrip(".")
    if wait := _wait_asked_for(error):
        advice = f"Try again in {count(math.ceil(wait / 60), 'minute')}."
    else:
        advice = "Try again later." if _is_outage(error) or status in _LOST_RACE else _ADVICE.get(status, "")
    return f"the Hub answered {status} ({said}). {advice}".strip()

"""Turns the form's fields into an audit. All that a visitor can choose is here; everything else is fixed."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args
from urllib.parse import urlsplit

import tomli_w

from auditor.config import Audit, Runtime, load_audit, parse_audit
from auditor.config.loading import require_docs
from auditor.config.tables import FOLLOW_THE_PAGE, Persona
from auditor.errors import UsageError
from auditor.hub.run_vetting import PRIVATE_ENDINGS
from auditor.models.catalog import CATALOG
from auditor.models.meter import Prices, Tokens
from auditor.sandbox.hf.job_prices import estimate_usd
from auditor.space.settings import Settings

CUSTOM = "Custom public guide"
OWN_PAGE = "Your own page"
"""The label that replaces `CUSTOM` in the local app, where the page may be a file."""
LITERAL = "No model: follow the page word for word"
GIT_HOSTS = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org", "huggingface.co")
MAX_CHECKS = 5
MAX_FIELD_LENGTH = 2000
OFFERS = {f"{offer.model_id} on {offer.provider}": offer for offer in CATALOG}
PERSONAS = {persona.replace("_", " ").capitalize(): persona for persona in get_args(Persona)}
PUBLIC_RUNTIME = {
    "sandbox_backend": "hf",
    "max_cost_usd": 0.5,
    "max_run_seconds": 900,
    "command_timeout_seconds": 180,
}
MAX_RUN_SECONDS = 40 * 60
"""The longest run that the limits above allow, with every check running to its timeout."""

_DOMAIN_NAME = re.compile(r"(?:[a-z0-9-]+\.)+(?P<ending>[a-z][a-z0-9-]+)")
_REPOSITORY_PATH = re.compile(r"(?:/\w[\w.-]*){2,}/?", re.ASCII)
_FIELD_NAMES = {
    "target.name": "Docs page",
    "target.docs_url": "Docs page",
    "target.repository_url": "Repository",
    "target.task": "Task",
    "target.validation_commands": "Validation commands",
}

T = TypeVar("T")
# Assumptions, not measurements: an ordinary page, and a history that is sent again at each turn.
_FIRST_MESSAGE_TOKENS = 4000
_TOKENS_ADDED_BY_A_TURN = 700
_REPLY_TOKENS = 300


class FormValues(NamedTuple):
    journey: str
    model: str
    persona: str
    docs_url: str = ""
    repository_url: str = ""
    task: str = ""
    criteria: str = ""
    commands: str = ""


class RunSpec(NamedTuple):
    """What to run."""

    audit: Audit
    base: Path = Path()
    """The folder that the audit's paths start from."""
    curated: bool = False


class AuditForm:
    """The choices that the form offers, and how they become a run."""

    def __init__(self, settings: Settings) -> None:
        self._public = settings.public
        self._fixed = PUBLIC_RUNTIME if settings.public else {}
        audits = {file: load_audit(file) for file in settings.curated}
        self.curated = {audit.target.name: RunSpec(audit, file.parent, curated=True) for file, audit in audits.items()}
        self.custom = CUSTOM if settings.public else OWN_PAGE
        self.journeys = [*self.curated, self.custom]
        self.models = list(OFFERS) if settings.public else [LITERAL, *OFFERS]

    def parse(self, values: FormValues) -> RunSpec:
        """Validates every field, since a caller may bypass the page, and returns the run.

        Raises `UsageError` naming the field.
        """
        if any(not isinstance(value, str) or len(value) > MAX_FIELD_LENGTH for value in values):
            raise UsageError(f"Each field takes text of {MAX_FIELD_LENGTH:,} characters at most.")
        runtime = self.runtime(values.model, values.persona)
        if values.journey == self.custom:
            return RunSpec(_custom_audit(values, runtime, public=self._public))
        spec = _chosen("Journey", values.journey, self.curated)
        return spec._replace(audit=parse_audit(spec.audit.model_dump(exclude_defaults=True), **runtime))

    def runtime(self, model: str, persona: str) -> dict[str, Any]:
        if model == LITERAL and LITERAL in self.models:
            return {"reader": "literal"}
        offer = _chosen("Model", model, OFFERS)
        chosen = {"model_id": offer.model_id, "inference_provider": offer.provider}
        return {"reader": "agent", "agent_persona": _chosen("Persona", persona, PERSONAS), **chosen, **self._fixed}


def as_toml(audit: Audit) -> str:
    """Returns the audit as TOML for the visitor's own machine, so without our choice of sandbox."""
    if audit.is_check:
        raise UsageError("With no model and no checks, no TOML is needed: use `readiness-audit check PAGE`.")
    tables = audit.model_dump(mode="json", exclude_defaults=True, exclude={"runtime": {"sandbox_backend"}})
    return tomli_w.dumps(tables, multiline_strings=True)


def _chosen(field: str, name: str, choices: Mapping[str, T]) -> T:
    if name not in choices:
        raise UsageError(f"{field}: choose one from the list.")
    return choices[name]


def _custom_audit(values: FormValues, runtime: Mapping[str, Any], *, public: bool) -> Audit:
    """Builds an audit from the visitor's own fields. A page alone is `run PAGE`, or with no model `check`."""
    criteria, commands = _lines(values.criteria), _lines(values.commands)
    docs_url, repository_url = values.docs_url.strip(), values.repository_url.strip()
    name = _public_host("Docs page", docs_url) + urlsplit(docs_url).path.rstrip("/") if public else docs_url
    if public and repository_url:
        _require_repository(repository_url)
    task = values.task.strip()
    if not len(criteria) == len(commands) <= MAX_CHECKS:
        raise UsageError(
            f"Give up to {MAX_CHECKS} success criteria and one validation command for each, one to a line. "
            f"There are {len(criteria)} and {len(commands)}."
        )
    if task and not commands:
        raise UsageError(
            "Task: only a command can show that a task of your own was done. "
            "Add a success criterion and its validation command, or leave the task empty to follow the page."
        )
    is_check = runtime["reader"] == "literal" and not commands
    target = {
        "name": name,
        "docs_url": docs_url,
        "repository_url": repository_url or None,
        "task": "" if is_check else task or FOLLOW_THE_PAGE,
        "success_criteria": criteria,
        "validation_commands": commands,
    }
    try:
        audit = parse_audit({"target": target}, **runtime)
        require_docs(audit, Path())
    except UsageError as error:
        key, _, problem = str(error).partition(": ")
        raise UsageError(f"{_FIELD_NAMES.get(key.partition('[')[0], key)}: {problem}") from None
    return audit


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _public_host(field: str, url: str) -> str:
    """Returns the URL's host if its name looks public. The docs browser later checks what it resolves to."""
    refusal = UsageError(f"{field}: give a public address that starts with https://, with a domain name and no port.")
    try:
        parts = urlsplit(url)
        name = _DOMAIN_NAME.fullmatch((parts.hostname or "").encode("idna").decode())
        is_plain = parts.scheme == "https" and parts.port in (None, 443) and parts.username is None
    except ValueError:
        raise refusal from None
    if not is_plain or not name or name["ending"] in PRIVATE_ENDINGS:
        raise refusal
    return name[0]


def _require_repository(url: str) -> None:
    if _public_host("Repository", url) not in GIT_HOSTS:
        raise UsageError(f"Repository: it must be on {', '.join(GIT_HOSTS)}.")
    parts = urlsplit(url)
    if parts.query or parts.fragment or not _REPOSITORY_PATH.fullmatch(parts.path):
        raise UsageError("Repository: write it like https://github.com/owner/name.")


def estimate(runtime: Runtime, prices: Prices) -> str:
    turns = runtime.max_steps
    read = sum(_FIRST_MESSAGE_TOKENS + turn * _TOKENS_ADDED_BY_A_TURN for turn in range(turns))
    model = min(prices.of(Tokens(read, turns * _REPLY_TOKENS)), runtime.max_cost_usd)
    said = (
        f"About ${model:.2f} for the model if it takes all {turns} turns; it is stopped at ${runtime.max_cost_usd:.2f}."
    )
    if runtime.sandbox_backend != "hf":
        return said
    minutes, sandboxes = runtime.max_run_seconds / 60, estimate_usd(runtime.max_run_seconds)
    return f"{said} Sandboxes add up to ${sandboxes:.2f} in {minutes:.0f} minutes."

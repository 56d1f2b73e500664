"""Builds an audit from a page and command-line options, with no TOML file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from auditor.config.additions import confine_checkout, read_additions
from auditor.config.loading import load_plan, parse_audit, require_docs, with_plan
from auditor.config.plan_file import further_pages
from auditor.config.tables import FOLLOW_THE_PAGE, Audit
from auditor.config.values import is_url
from auditor.errors import UsageError
from auditor.redaction import may_be_a_real_key

_OPTION_NAMES = {
    "target.docs_url": "PAGE",
    "target.allowed_web_origins": "--allow-origin",
    "target.name": "PAGE",
    "runtime.setup_commands": "--setup",
    "runtime.template": "--template",
    "runtime.checkout": "--checkout",
    "runtime.services": "--service",
    "runtime.secrets": "--secret",
    "runtime.allowed_hosts": "--allow-host",
    "runtime.env": "--env",
    "runtime.network": "--network",
    "runtime.sandbox_backend": "--sandbox",
    "runtime.model_id": "--model",
    "runtime.model_base_url": "--model-base-url",
    "runtime.model_api_key_env": "--model-api-key-env",
    "runtime.model_timeout_seconds": "--model-timeout",
    "runtime.max_steps": "--max-steps",
    "runtime.max_cost_usd": "--max-cost",
}


def about_an_option(error: UsageError) -> UsageError:
    """Names the option in place of the key that it sets."""
    key = next((key for key in _OPTION_NAMES if str(error).startswith(key)), "")
    return UsageError(_OPTION_NAMES.get(key, "") + str(error).removeprefix(key))


def audit_of_page(
    page: str,
    *later_pages: str,
    in_order: bool = False,
    exclude: Sequence[str] = (),
    origins: Sequence[str] = (),
    setup: Sequence[str] = (),
    env: Sequence[str] = (),
    secrets: Sequence[str] = (),
    network: str | None = None,
    allowed_hosts: Sequence[str] = (),
    sandbox: str | None = None,
    template: str | None = None,
    checkout: str | None = None,
    services: Sequence[str] = (),
    agent: Mapping[str, object] | None = None,
) -> Audit:
    """Returns a check, or with the `[runtime]` keys of an `agent`, an audit whose task is to follow the pages.

    A local page is relative to the working directory.
    """
    if any("=" not in pair for pair in env):
        raise UsageError("--env: write it as NAME=value")
    for name in (pair.partition("=")[0] for pair in env if may_be_a_real_key(*pair.split("=", 1))):
        raise UsageError(f"--env: {name} looks like a credential. Export it and use --secret, or give {name}=dummy")
    if secrets and (network or "").lower() == "public":
        raise UsageError(
            "--secret rules out --network public. Write it as NAME@host, and name other hosts with --allow-host"
        )
    if missing := _first_missing(later_pages, Path()):
        raise UsageError(f"PAGE: there is no file or folder {missing}")
    try:
        audit = parse_audit(
            {
                "target": {
                    "name": page,
                    "docs_url": page,
                    "task": "" if agent is None else FOLLOW_THE_PAGE,
                    **({"allowed_web_origins": origins} if origins else {}),
                    **further_pages([page, *later_pages]),
                    **({"in_order": True, "exclude": exclude} if in_order else {}),
                }
            },
            **({"reader": "literal"} if agent is None else agent),
            setup_commands=setup,
            env=dict(pair.split("=", 1) for pair in env),
            network=network,
            sandbox_backend=sandbox,
            template=template,
            checkout=checkout,
            services=services,
            secrets=secrets,
            allowed_hosts=allowed_hosts,
        )
        require_docs(audit, Path())
        read_additions(audit.runtime, Path())
    except UsageError as error:
        raise about_an_option(error) from None
    return audit


def audit_of_plan(file: Path, *, sandbox: str | None = None) -> Audit:
    """Returns an audit that checks a plan file's pages. Their paths are relative to the plan's folder."""
    page, *later = load_plan(file).pages
    if missing := _first_missing(later, file.parent):
        raise UsageError(f"{file}: pages: there is no file {missing}")
    tables = with_plan({"target": {"name": page, "docs_url": page, "plan": file.name}}, file.parent)
    tables["target"]["plan"] = file.name  # Here a site's plan is held against all of its pages.
    try:
        audit = parse_audit(tables, reader="literal", sandbox_backend=sandbox)
        require_docs(audit, file.parent)
        confine_checkout(audit.runtime, file.parent)
        read_additions(audit.runtime, file.parent)
    except UsageError as error:
        key = next((key for key in _OPTION_NAMES if str(error).startswith(key)), "")
        name = _OPTION_NAMES.get(key, "").removeprefix("--").replace("PAGE", "pages")
        raise UsageError(f"{file}: {name}{str(error).removeprefix(key)}") from None
    return audit


def _first_missing(places: Sequence[str], folder: Path) -> str | None:
    paths = (place for place in places if not is_url(place))
    names = ((place, (Path(name).expanduser() for name in (place, place.partition("#")[0]))) for place in paths)
    return next((place for place, its in names if not any((folder / name).exists() for name in its)), None)

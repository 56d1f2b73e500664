"""Prepares each sandbox before anyone works in it: the clone, the template, the setup commands and the services."""

import shlex
from collections.abc import Sequence
from functools import partial

from auditor.config import Audit
from auditor.config.service_spec import WantedService
from auditor.errors import SetupError
from auditor.journey.run_events import CommandRan, RepositoryCloned
from auditor.workspace.checkout import Checkout, CheckoutRegistry
from auditor.workspace.recording import Workspace

_MAX_TRACKED_FILES = 2000
_KEPT_OUTPUT = 600

# A repository may hold this audit's TOML and earlier results, and so the checks and the fixes. Each is known by its
# content, since the names are common ones. Git's objects hold them too, so the history is started again without them.
_HIDE_AUDITS = r"""
set -eo pipefail
holding() { git grep -lzF -e "$1" -- "${@:2}" || (( $? == 1 )); }
found=$(mktemp)
{
    holding validation_commands ':(icase)*.toml' '*journey.jsonl'
    holding '"rubric_version"' '*scorecard.json'
    holding '"run_ids"' '*opinions/*.json'
    holding '# A second opinion, from' '*opinions/*.md'
    holding '"suite_id"' '*summary.json'
    holding '<testsuites name="readiness-audit"' '*junit.xml'
    holding '<p class="brand">readiness-audit</p>' '*report.html'
    holding '| Criterion | Command | Result |' '*report.md'
} >"$found"
mapfile -d '' files <"$found"
rm "$found"
if (( ${#files[@]} )); then
    for file in "${files[@]/#/./}"; do
        rm -f "$file"
        case $file in */journey.jsonl | */scorecard.json)
            rm -f "${file%/*}"/{journey.jsonl,scorecard.json,report.md,report.html,fix.patch,pages/[0-9][0-9]*-*.*}
        ;; */summary.json)
            rm -f "${file%/*}"/{report.md,report.html}
        esac
    done
    commit=$(git rev-parse FETCH_HEAD)
    origin=$(git remote get-url origin)
    rm -rf .git
    git init -q .
    git remote add origin "$origin"
    git add -Af
    git -c user.name=audit -c user.email=audit@localhost commit --allow-empty -qm "$commit"
    echo "$commit" >.git/FETCH_HEAD
fi
"""


def prepare(
    workspace: Workspace, audit: Audit, template: bytes, services: Sequence[WantedService], checkout: Checkout | None
) -> None:
    if url := audit.target.repository_url:
        _clone(workspace, url, audit.target.repository_ref or "HEAD")
    if template:
        _require(workspace, workspace.run_aside("tar -xm", shown_as="copy the template", actor="setup", stdin=template))
    if checkout:
        registry = CheckoutRegistry(checkout, workspace, partial(_require, workspace))
        workspace.checkout = registry.as_event
    # The set-up may fill a database, and a start command may need what the set-up installs.
    for service in (each for each in services if not each.spec.command):
        workspace.start_service(service)
    for command in audit.runtime.setup_commands:
        _require(workspace, workspace.run(command, actor="setup"))
    if checkout and not checkout.is_installed_by_the_page:
        install = f"{checkout.ecosystem.installer} {shlex.quote(registry.build.name)}"
        _require(workspace, workspace.run(install, actor="setup"))
    for service in (each for each in services if each.spec.command):
        workspace.start_service(service)


def _clone(workspace: Workspace, url: str, ref: str) -> None:
    # Fetching, unlike `git clone --branch`, takes a commit as well as a name.
    fetch = f"git remote add origin {shlex.quote(url)} && git fetch -q --depth 1 origin {shlex.quote(ref)}"
    _require(workspace, workspace.run(f"git init -q . && {fetch} && git checkout -q FETCH_HEAD", actor="setup"))
    if workspace.look(_HIDE_AUDITS, timeout=workspace.timeout) is None:
        raise SetupError("the audit's own files could not be removed from the clone")
    tracked = f"git -c core.quotePath=false ls-files | head -n {_MAX_TRACKED_FILES}"
    if not (listing := workspace.look(f"git rev-parse FETCH_HEAD && {tracked}")):
        raise SetupError("the clone's files could not be listed")
    commit, *files = listing.splitlines()
    workspace.journey.record(RepositoryCloned(sandbox=workspace.name, commit=commit, files=tuple(files)))


def _require(workspace: Workspace, ran: CommandRan) -> None:
    """Raises `SetupError` if the command failed. The message is scrubbed, since `init` and `shell` show it as it is."""
    if not ran.ok:
        scrub, outcome = workspace.journey.redactor.scrub, "timed out" if ran.timed_out else "failed"
        raise SetupError(f"`{scrub(ran.command)}` {outcome}: {scrub(ran.output)[-_KEPT_OUTPUT:].strip()}")

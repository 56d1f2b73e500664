"""Asks the replay's sandbox about the packages that the page installed."""

import json
import re
import shlex
from contextlib import suppress
from importlib.resources import files

from auditor.diagnosis.contradictions.claims import claims_in
from auditor.diagnosis.contradictions.versions import latest_versions, package_floors, runtime_floors
from auditor.ecosystems import ECOSYSTEMS, invocations_in
from auditor.ecosystems.protocol import Ecosystem, Role
from auditor.journey.event import within
from auditor.journey.inspection_events import PackagesInspected
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import CommandRan, PackagesListed
from auditor.page import Page
from auditor.workspace import Workspace

_MAX_CLAIMS = 300
_HELD_BACK = re.compile(r"==|<|~=|.@(?!latest)")


def list_packages(workspace: Workspace) -> None:
    """Records which versions the reader ended up with, so that two runs can tell a new release from a new page."""
    question = shlex.quote(json.dumps(["installed"]))
    asked = (each for each in ECOSYSTEMS if each.package_probe())
    probes = (f"<({each.may_have_packages} && {each.package_probe()} {question})" for each in asked)
    output = workspace.look("cat " + " ".join(probes)) or ""
    versions: dict[str, str] = {}
    for line in output.splitlines():
        with suppress(ValueError, TypeError):  # The reader was free to replace the interpreter with anything.
            versions |= json.loads(line)
    with suppress(ValueError):
        workspace.journey.record(PackagesListed(sandbox=workspace.name, versions=dict(sorted(versions.items()))))


def inspect_claims(entry: Page, workspace: Workspace) -> None:
    """Asks the installed packages about the names, flags and versions on the page, and records the answers."""
    events = workspace.journey.events
    attempts = [tried.attempt for tried in within(workspace.name, StepTried, events)]
    commands = [ran.command for ran in within(workspace.name, CommandRan, events) if ran.actor == "setup" and ran.ok]
    commands += (each.step.text for each in attempts if each.outcome == "passed" and each.step.packages)
    if not (products := _products(commands)):
        return
    claims = [
        [key, claim.kind, claim.path]
        for key, claim in claims_in(entry, attempts).items()
        if len(claim.path) > 1 or len(products) == 1  # Among several packages, a flag on its own could be anyone's.
    ]
    if not claims and not any(_has_versions(entry, *product) for product in products):
        return
    asked = [[ecosystem.name, name, ecosystem.package_probe()] for ecosystem, name in products]
    question = {"products": asked, "claims": claims[:_MAX_CLAIMS]}
    probe = files(__package__).joinpath("absence_probe.py").read_text(encoding="utf-8")
    answer = workspace.look(f"python3 -c {shlex.quote(probe)}", stdin=json.dumps(question).encode())
    with suppress(ValueError):  # The page was free to replace the interpreter with anything.
        workspace.journey.record(PackagesInspected(sandbox=workspace.name, packages=json.loads(answer or "")))


def _products(commands: list[str]) -> list[tuple[Ecosystem, str]]:
    """Returns the packages installed with no pin. A pinned release need not be the one that the prose describes."""
    pinned: dict[tuple[Ecosystem, str], bool] = {}
    for install in (install for command in commands for install in invocations_in(command, Role.INSTALL)):
        for requirement in install.requirements if install.ecosystem.package_probe() else ():
            product = (install.ecosystem, requirement.name)
            pinned[product] = pinned.get(product, False) or bool(_HELD_BACK.search(requirement.text))
    return [product for product, is_pinned in pinned.items() if not is_pinned]


def _has_versions(entry: Page, ecosystem: Ecosystem, name: str) -> bool:
    return any([*runtime_floors(entry, ecosystem), *package_floors(entry, name), *latest_versions(entry, name)])

"""The page against the packages that it installed."""

import re
from collections.abc import Iterator, Sequence

from auditor.diagnosis.contradictions.claims import Claim, claims_in
from auditor.diagnosis.contradictions.versions import (
    is_below,
    latest_versions,
    lowest_allowed,
    package_floors,
    runtime_floors,
)
from auditor.ecosystems import ecosystem_of
from auditor.ecosystems.protocol import Ecosystem
from auditor.journey.event import Event, first, within
from auditor.journey.inspection_events import Package, PackagesInspected
from auditor.journey.replay_events import StepTried
from auditor.page import Page
from auditor.scorecard import Finding


def product_findings(entry: Page, events: Sequence[Event]) -> Iterator[Finding]:
    if not (seen := first(PackagesInspected, events)):
        return
    attempts = [tried.attempt for tried in within(seen.sandbox, StepTried, events)]
    claims = claims_in(entry, attempts)
    for package in seen.packages:
        if not (ecosystem := ecosystem_of(package.language)):
            continue
        # On a runtime that the page rules out, the installer may have fallen back to an old release.
        if any(is_below(package.runtime, floor.number) for floor in runtime_floors(entry, ecosystem)):
            continue
        yield from _absences(package, claims, seen.id)
        is_subject = package is _subject_of(entry, seen.packages)
        yield from _releases(package, entry, seen.id, is_subject=is_subject)
        if is_subject:
            yield from _runtime(package, ecosystem, entry, seen.id)


def _subject_of(entry: Page, packages: Sequence[Package]) -> Package | None:
    """What "it" means on this page. A quickstart also installs packages that are other people's."""
    title = "-".join(["", *re.findall(r"[a-z0-9]+", entry.title.lower()), ""])
    named = [each for each in packages if "-".join(["", *re.findall(r"[a-z0-9]+", each.name), ""]) in title]
    return packages[0] if len(packages) == 1 else max(named, key=lambda each: len(each.name), default=None)


def _absences(package: Package, claims: dict[str, Claim], event: int) -> Iterator[Finding]:
    release = f"{package.name} {package.version}"
    for absence in {(each.owner, each.missing): each for each in reversed(package.absences)}.values():
        if claim := claims.get(absence.claim):
            looked = "is not in the command's `--help`" if claim.kind == "flag" else "is not there once imported"
            repair = f"If `{absence.nearest}` is meant, write that" if absence.nearest else "Name what took its place"
            yield claim.where.finding(
                "stale",
                [event],
                summary=f"The page mentions `{absence.missing}`, which {release} does not have.",
                error=f"In {release}, `{absence.owner}` has no `{absence.missing}`.",
                suggestion=f"{repair}. If `{absence.missing}` is not released yet, say which version will bring it.",
                basis=f"It {looked}, and the word is nowhere in the installed package's code.",
            )


def _runtime(package: Package, ecosystem: Ecosystem, entry: Page, event: int) -> Iterator[Finding]:
    runtime, needed = ecosystem.title, lowest_allowed(package.requires)
    floors = runtime_floors(entry, ecosystem)
    # A page that asks for more than the metadata does misleads nobody.
    if floors and all(is_below(floor.number, needed) for floor in floors):
        yield floors[0].where.finding(
            "version_mismatch",
            [event],
            summary=f"The page says that {runtime} {floors[0].number} will do, but {package.name} needs {needed}.",
            error=f"{package.name} {package.version} requires {runtime} {package.requires}",
            suggestion=f"Say {runtime} {needed} or later.",
            basis="The installed package's own metadata rules out a version that the page allows.",
        )


def _releases(package: Package, entry: Page, event: int, *, is_subject: bool) -> Iterator[Finding]:
    too_new = [stated for stated in package_floors(entry, package.name) if is_below(package.version, stated.number)]
    too_old = [stated for stated in latest_versions(entry, package.name) if is_below(stated.number, package.version)]
    for stated in too_new + too_old if is_subject else too_new:
        yield stated.where.finding(
            "version_mismatch",
            [event],
            summary=f"The page speaks of {package.name} {stated.number}, which is not the release that readers get.",
            error=f"{package.name} {package.version} was installed.",
            suggestion=f"Say {package.version}, or show how to install {stated.number}.",
            basis="The package was installed by name, with no pin.",
        )

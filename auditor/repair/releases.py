"""Finds by bisection the last release of the product, or of a dependency, with which a failing step passes."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, groupby, islice, takewhile

from auditor.diagnosis.causes import cause_of
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.finding_words import Problem
from auditor.diagnosis.page_faults import page_cause
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.ecosystems.protocol import Releases
from auditor.journey.event import first
from auditor.journey.experiment_events import ReleasesTried
from auditor.journey.run_events import CheckoutOffered
from auditor.plan.programs import stem_of
from auditor.reasons import Reason
from auditor.repair.documents import CHANGELOG_NAMES, Documents
from auditor.repair.faults import Candidate, Fault
from auditor.repair.install_fixes import installing
from auditor.repair.page_versions import covers
from auditor.replay.replayer import only_prepares
from auditor.sandbox.contract import REPOSITORY
from auditor.steps import Attempt, Step
from auditor.text import one_line, words_in
from auditor.trials import Trials, only_what_leads_to_the_last, without_timeouts

_CANNOT_BE_A_RELEASES_DOING = (ErrorKind.UNDEFINED_NAME, ErrorKind.SYNTAX, ErrorKind.MISSING_FILE, ErrorKind.NO_ANSWER)
_SERIES_BACK = (0, 1, 3, 8, 20)
"""Which of the earlier minor versions to try, counted from the latest, before giving up."""
_MAX_PACKAGES = 2
_INSTALL_SECONDS = 60
"""An old release may have to be compiled, which would use up the time of every other trial."""
_MAX_CHANGELOG_LINES = 3
_HEADING = re.compile(r"^\W*(?:[\w@/.-]+\W+){0,2}?(?<!\.)v?(\d+\.\d+(?:\.\d+)?)\b.{0,120}(?<!\.)$")


def may_be_a_releases_doing(case: FailureCase) -> bool:
    error = case.error
    names_the_file = error.kind is ErrorKind.MISSING_FILE and bool(error.name) and error.name in case.step.text
    is_the_pages_own = names_the_file or (error.kind in _CANNOT_BE_A_RELEASES_DOING and not error.package)
    checkout = first(CheckoutOffered, case.replay.events)
    own = {stem_of(step) for step in case.done if step.path} | {checkout.package.replace("-", "_") if checkout else ""}
    is_the_pages_own = is_the_pages_own or (error.names_a_symbol and error.owner.partition(".")[0] in own - {""})
    is_in_doubt = cause_of(case).untested in (
        Reason.READERS_OWN,
        Reason.ENVIRONMENT,
        Reason.MAY_BE_MEANT,
        Reason.PASSED_OVER,
        Reason.VARIES,
    )
    is_in_doubt = is_in_doubt or error.kind is ErrorKind.SHARED_STATE
    is_not_installed = page_cause(case).problem in (Problem.NEVER_INSTALLED, Problem.MISSING_PROGRAM)
    return (
        bool(case.installed)
        and not case.failure.held_back
        and not (is_the_pages_own or is_in_doubt or is_not_installed or only_prepares(case.step) or case.failure.unlike)
    )


def find_last_good_release(
    case: FailureCase, fault: Fault, trials: Trials, documents: Documents, *, is_cured: bool
) -> ReleasesTried | None:
    """Once the fault is proven, the search only adds to the report, so it gives up sooner."""
    is_a_wrong_name = cause_of(case).blame == "docs" and case.error.names_a_symbol and not case.error.package
    steps_back = _SERIES_BACK[1::2] if is_cured or is_a_wrong_name else _SERIES_BACK
    for releases in list(islice(_suspects(fault), 1 if is_a_wrong_name else _MAX_PACKAGES)):
        notes = [*documents.changelogs(), _in_the_sandbox(fault)] if releases.package in case.installed else []
        try_release = cache(partial(_with_release, releases.package, fault=fault, trials=trials))
        if good := _last_good(releases.earlier, steps_back, try_release):
            later = [*releases.earlier, releases.installed][releases.earlier.index(good) + 1]
            if try_release(later).outcome == "passed":
                return None  # It was not the release that made the trial pass.
            is_sure = later == releases.installed or covers(try_release(later).step, fault.step)
            return ReleasesTried(
                failed=case.tried.id,
                package=releases.package,
                is_product=releases.package in case.installed,
                last_good=good,
                first_bad=later if is_sure else "",
                changelog=tuple(changelog_lines([releases.notes, *notes], later, _names_in_the_error(case))),
            )
    return None


def pin_to(found: ReleasesTried, fault: Fault) -> Candidate:
    requirement = fault.case.ecosystem.requirement_up_to(found.package, found.last_good)
    edits = list(installing(fault, [requirement], fault.case.ecosystem))
    return Candidate(f"Install `{requirement}`, until the product supports a later one.", edits, kind="install")


def changelog_lines(changelogs: Sequence[str], version: str, names: set[str]) -> list[str]:
    """Returns the lines under a version's heading that have one of the names."""
    for lines in map(str.splitlines, changelogs):
        headings = [
            (at, _is_the_version(found[1], version))
            for at, line in enumerate(lines)
            if (found := _HEADING.match(line)) and not line.lstrip().startswith(("- ", "* "))
        ]
        for at in (at for at, is_its_own in headings if is_its_own):
            end = next((later for later, is_its_own in headings if later > at and not is_its_own), len(lines))
            if found_lines := [one_line(line, 200) for line in lines[at + 1 : end] if names & words_in(line)]:
                return found_lines[:_MAX_CHANGELOG_LINES]
    return []


def _is_the_version(number: str, version: str) -> bool:
    return f"{number}.0" == version or number in (version, f"{version}.0")


def _suspects(fault: Fault) -> Iterator[Releases]:
    """Yields the package that lacks the name, then the one that raised the error, then the product."""
    error, ecosystem, seen = fault.case.error, fault.case.ecosystem, set()
    lacking = error.name if error.kind is ErrorKind.MISSING_MODULE else error.owner
    for name in dict.fromkeys(filter(None, [ecosystem.package_of(lacking), error.package, *fault.case.installed])):
        releases = None if ecosystem.is_standard(name) else ecosystem.releases(name, fault.ask)
        if releases and releases.earlier and releases.package not in seen:
            seen.add(releases.package)
            yield releases


def _last_good(earlier: Sequence[str], steps_back: Sequence[int], try_release: Callable[[str], Attempt]) -> str:
    """Steps back ever further through the minor versions, and then bisects what lies between."""
    series = [list(versions)[-1] for _, versions in groupby(earlier, key=lambda version: version.split(".")[:2])][::-1]
    bad = len(earlier)
    for version in dict.fromkeys(series[min(back, len(series) - 1)] for back in steps_back):
        good = earlier.index(version)
        if try_release(version).outcome == "passed":
            while bad - good > 1:
                middle = (good + bad) // 2
                good, bad = (middle, bad) if try_release(earlier[middle]).outcome == "passed" else (good, middle)
            return earlier[good]
        bad = good
    return ""


def _with_release(package: str, version: str, fault: Fault, trials: Trials) -> Attempt:
    """Returns how the failing step went, or else how the install failed."""
    steps = only_what_leads_to_the_last([attempt.step for attempt in fault.attempts[: len(fault.case.earlier) + 1]])
    installs = max((at + 1 for at, step in enumerate(steps[:-1]) if step.packages), default=0)
    at = installs + len(list(takewhile(only_prepares, steps[installs:-1])))
    command = f"timeout {_INSTALL_SECONDS} sh -c {shlex.quote(fault.case.ecosystem.install_release(package, version))}"
    install = Step(kind="command", page=fault.step.page, line=0, end_line=0, text=command, lines=(0,), from_plan=True)
    tried = without_timeouts([*steps[:at], install, *steps[at:]], fault.attempts)
    return trials.run("release", tried, until=lambda attempt: attempt.step is install and bool(attempt.failure))[1][-1]


def _in_the_sandbox(fault: Fault) -> str:
    """Returns the changelog of a repository that was cloned or copied."""
    return fault.ask(f"cd {REPOSITORY} && cat {' '.join(CHANGELOG_NAMES)} 2>/dev/null; true", b"")


def _names_in_the_error(case: FailureCase) -> set[str]:
    error = case.error
    return set(
        filter(None, chain([error.name.rpartition(".")[2]], [] if error.name else [error.owner.rpartition(".")[2]]))
    )

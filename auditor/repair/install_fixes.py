"""Changes to what the page installs. Every name comes from the page, or from the product's errors and metadata."""

import difflib
import re
from collections.abc import Iterator, Sequence

from auditor import shell
from auditor.ecosystems import ECOSYSTEMS, install_in
from auditor.ecosystems.close_matches import close_matches
from auditor.ecosystems.install_words import parse_requirement
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.ecosystems.protocol import Ecosystem, Requirement
from auditor.plan.placeholders import is_stand_in
from auditor.repair.edits import Addition, Edit, whole_word
from auditor.repair.faults import Candidate, Fault, numbered_lines
from auditor.steps import Step

_INSTALLERS = "|".join(ecosystem.installer.replace(" ", r"3?\ ") for ecosystem in ECOSYSTEMS)
# Set off as a command. In a plain sentence, such as "run pip install first", the next word is no package.
_ADVICE = re.compile(
    rf"""(?: ^\s* | [`'"] | [:$]\  | -m\  ) (?:{_INSTALLERS})\ (?:-U\ )?
         ['"]? (?P<wanted> @?\w[\w./-]*\w (?:\[[\w,-]+\])? ) (?=[`'"]|\.?$)""",
    re.M | re.X,
)


def from_the_error(fault: Fault) -> Iterator[Candidate]:
    case = fault.case
    if fault.holder.kind == "command" and not fault.holder.packages:
        yield from _mistyped_installer(fault)
    if case.error.kind is ErrorKind.NO_RELEASE and (wanted := parse_requirement(case.error.name)) and wanted.version:
        yield from _published_versions(fault, wanted)
    is_the_products = case.error.package or fault.holder.kind == "command"
    for advice in _ADVICE.findall(case.output)[-1:] if is_the_products and not fault.step.packages else ():
        if not is_stand_in(advice):
            yield Candidate(
                f"Install `{advice}`, as the error says to.",
                list(installing(fault, [advice], case.ecosystem)),
                kind="install",
            )


def installing(fault: Fault, requirements: Sequence[str], ecosystem: Ecosystem) -> Iterator[Edit | Addition]:
    """Adds requirements to the page's own install command, if it has one."""
    for step in reversed(fault.steps):
        install = install_in(step.text) if step.packages else None
        if install and install.ecosystem is ecosystem and install.requirements:
            yield from _widened(step, install.requirements, requirements)
            return
    yield from fault.step_before(" ".join([ecosystem.installer, *map(_quoted, requirements)]))


def _mistyped_installer(fault: Fault) -> Iterator[Candidate]:
    """Tries each change of one or two of the first words that makes an install of the command."""
    words = shell.first_command(fault.holder.text).words[:4]
    for line in fault.statement[:1] if "uninstall" not in words else ():
        for ecosystem in (each for each in ECOSYSTEMS if each is fault.case.ecosystem or words[0] in each.programs):
            program, verb = ecosystem.installer.split()
            typos = [(word, near) for word in words for near in close_matches(word, [program, verb])]
            typos += [(f"-m {verb}", f"-m {program} {verb}"), (f"{program} add", ecosystem.installer)]
            typos += [
                (f"{words[0]} {rest}", f"{words[0]} -m {ecosystem.installer}") for rest in (verb, ecosystem.installer)
            ]
            for text in (whole_word(typo).sub(right, line.text, count=1) for typo, right in typos):
                if text != line.text and install_in(text):
                    yield Candidate(f"Write `{text.strip()}`.", [line.changed_to(text)])


def _published_versions(fault: Fault, wanted: Requirement) -> Iterator[Candidate]:
    published, pin = fault.case.error.suggestions, wanted.version
    number = pin.lstrip("=<>~")
    same_major = [version for version in published if version.partition(".")[0] == number.partition(".")[0]]
    one_typo_away = difflib.get_close_matches(number, published, n=1, cutoff=0.9)
    for version in dict.fromkeys([*one_typo_away, *same_major[-1:], *published[-1:]]):
        edits = list(_in_the_install(fault.step, pin, pin.removesuffix(number) + version))
        yield Candidate(f"Ask for `{wanted.name}` {version}, which is published.", edits)
    yield Candidate(f"Install `{wanted.name}` without `{pin}`.", list(_in_the_install(fault.step, pin, "")))


def _widened(step: Step, present: Sequence[Requirement], wanted: Sequence[str]) -> Iterator[Edit]:
    """An extra goes on the package that is already there, and anything else after the last."""
    name, _, extra = wanted[0].partition("[")
    old = next((each for each in present if each.name == name.lower()), None)
    pinned = parse_requirement(wanted[0]) if len(wanted) == 1 else None
    if pinned and pinned.version and (same := [each for each in present if each.name == pinned.name]):
        yield from _in_the_install(step, _as_written(step, same[0].text), _quoted(wanted[0]))
    elif len(wanted) == 1 and extra and old:
        extras = f"[{extra[:-1]},{old.extras[1:]}" if old.extras else f"[{extra}"
        yield from _in_the_install(
            step, _as_written(step, old.text), _quoted(old.text[: len(name)] + extras + old.version)
        )
    else:
        last = _as_written(step, present[-1].text)
        yield from _in_the_install(step, last, " ".join([last, *map(_quoted, wanted)]))


def _as_written(step: Step, requirement: str) -> str:
    forms = [f'"{requirement}"', f"'{requirement}'"]
    return next((form for form in forms if form in step.text), requirement)


def _in_the_install(step: Step, old: str, new: str) -> Iterator[Edit]:
    for line in reversed(numbered_lines(step)):
        for found in list(whole_word(old).finditer(line.text.partition(" #")[0].partition(" &&")[0]))[-1:]:
            yield line.changed_to(line.text[: found.start()] + new + line.text[found.end() :])
            return


def _quoted(requirement: str) -> str:
    return f'"{requirement}"' if set(requirement) & set("[<>") else requirement

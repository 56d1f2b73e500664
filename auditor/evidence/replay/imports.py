"""What is wrong with an import."""

import difflib
import posixpath
import re

from auditor.evidence.replay.case import Case, Cause, defect, open_question
from auditor.reasons import Reason

_READERS_OWN = re.compile(
    r"(my|your|some|example|foo|bar).*|apps?|main|models?|settings|config|utils?|project|package|module|src|lib|tests?|.*_pb2",
    re.I,
)
_STAND_IN = re.compile(r"what(ever)?|(any|some)thing|stuff|foo|bar|[xyz]{1,3}|(?i:my|your|some)([_A-Z]\w*)?|name")
_NAMESPACES = ("azure", "backports", "google", "jaraco", "ruamel", "sphinxcontrib", "zope")
"""Their modules come from separate distributions, so one that is missing is an install that is missing."""
_ONLY_NODE_MINDS = "A bundler would accept it, and the page does not say to run it with Node."


def missing_python_module(case: Case) -> Cause | None:
    missing = case.error_says(r"No module named '?([\w.]+)")
    if not missing:
        return None
    module = missing[1]
    package = module.partition(".")[0]
    if case.failure.raised_in and module not in case.instruction.text + case.failure.quote:
        return _missing_dependency(case, module)
    if "." in module and not _is_readers_own(case, package) and not _STAND_IN.fullmatch(module.rpartition(".")[2]):
        suggestion = f"Import from where the current release keeps it, or pin a release that has `{module}`."
        if _is_product(case, package):
            return defect(
                "broken_example", f"The installed `{package}` has no module `{module}`.", suggestion, decisive=True
            )
    return _missing_package(case, module)


def missing_node_module(case: Case) -> Cause | None:
    if subpath := case.error_says(r"Package subpath '\.(\S+)' is not defined"):
        summary = f"The package does not export the path `{subpath[1]}`."
        return defect("broken_example", summary, "Import a path that its `exports` list.", decisive=True)
    missing = case.error_says(r"Cannot find (?:module|package) '([^']+)'")
    if not missing:
        return None
    wanted = re.sub(r".*/node_modules/", "", missing[1])
    if wanted.startswith((".", "/")):
        return _missing_local_module(case, posixpath.basename(wanted))
    package = "/".join(wanted.split("/")[: 2 if wanted.startswith("@") else 1])
    if package != wanted and package in case.installed:
        cause = defect(
            "broken_example", f"The installed `{package}` has no `{wanted}`.", "Correct the path.", decisive=True
        )
        return _unless_for_a_bundler(case, cause) if "imported from" in case.failure.error else cause
    if case.failure.raised_in and package not in case.failure.quote:
        return _missing_dependency(case, package)
    if package in case.installed:
        summary = f"`{package}` is installed, but not where this example looks."
        return open_question(
            "broken_example",
            summary,
            "Install it in the project.",
            because="We chose the folder.",
            untested=Reason.OUR_GUESS,
        )
    return _missing_package(case, package)


def missing_export(case: Case) -> Cause | None:
    if found := case.error_says(r"cannot import name '(\w+)' from '([\w.]+)'"):
        name, module = found.groups()
    elif found := case.error_says(r"module '(\S+)' does not provide an export named '(\w+)'"):
        module, name = found.groups()
    else:
        return None
    if case.failure.raised_in and name not in case.failure.quote:
        summary = f"`{case.failure.raised_in}` does not load with the version of `{module}` that gets installed."
        suggestion = f"Pin a version of `{module}` that still has `{name}`, or release a fix."
        return defect("version_mismatch", summary, suggestion, decisive=True)
    summary = f"The installed `{module}` has no `{name}` to import."
    suggestion = did_you_mean(case) or f"Use the name that the current release has, or say which release has `{name}`."
    if module.startswith(".") or _is_readers_own(case, module.partition(".")[0]):
        return defect(
            "broken_example", f"`{module}` does not define `{name}`.", f"Define `{name}` there, or correct the import."
        )
    if _STAND_IN.fullmatch(name):
        return open_question(
            "broken_example",
            summary,
            suggestion,
            because="The name may stand for any that the reader needs.",
            untested=Reason.READERS_OWN,
        )
    return defect("broken_example", summary, suggestion, decisive=True)


def wrong_module_system(case: Case) -> Cause | None:
    if named := case.error_says(r"Named export '(\w+)' not found"):
        summary = f"Node cannot import `{named[1]}` by name from this CommonJS package."
        return _unless_for_a_bundler(
            case, defect("broken_example", summary, "Import the default export, and take it from that.")
        )
    if case.error_says(
        r"ERR_REQUIRE_ESM|ERR_UNSUPPORTED_DIR_IMPORT|import statement outside|in ES module scope|token 'export'"
    ):
        summary = "This example mixes ES modules and CommonJS in a way that this Node refuses."
        because = "It depends on the version of Node, and on the file's name."
        return open_question(
            "version_mismatch",
            summary,
            "Say which module system and Node it is for.",
            because=because,
            untested=Reason.OUR_GUESS,
        )
    return None


def did_you_mean(case: Case) -> str:
    offer = re.search(r"Did you mean:? '(\w+)'", case.failure.error)
    return f"Write `{offer[1]}`, if that is what was meant." if offer else ""


def _missing_package(case: Case, name: str) -> Cause:
    summary = f"The example needs `{name}`, which the page never installs."
    suggestion = f"Add the package that provides `{name}` to the install step."
    if not case.installed:
        installer = "npm" if case.runtime == "node" else "pip"
        suggestion = (
            f'Add an install step to the page, or run again with `--setup "{installer} install NAME"`, '
            f"where NAME is the package that provides `{name}`."
        )
    elif _is_product(case, name):
        summary = f"What the page installs has no module `{name}`."
        suggestion = "Import it by the name that it installs under."
    if because := _excuse_for_missing(case, name):
        untested = None if name.lower().replace("_", "-") in case.installed else Reason.READERS_OWN
        return open_question("missing_prerequisite", summary, suggestion, because=because, untested=untested)
    return defect("missing_prerequisite", summary, suggestion)


def _excuse_for_missing(case: Case, name: str) -> str:
    if not case.installed:
        return "The page has no install step, and we never guess a package's name."
    if _is_readers_own(case, name.partition(".")[0]):
        return "It may stand for a module of the reader's own."
    if not (case.in_first_example and case.failure.in_whole_example):
        return "It is outside the first example, where a page may count on what its readers already use."
    if _is_product(case, name):
        return ""
    if _follows_another_program(case):
        return "An earlier example runs without it, so this one may only illustrate."
    if _code_above_failure(case):
        return "It is imported part-way through the example, as an illustration would be."
    return f"The page speaks of `{name}`, and may expect its readers to have it." if _is_spoken_of(case, name) else ""


def _follows_another_program(case: Case) -> bool:
    ran = (attempt.instruction for attempt in case.earlier if attempt.instruction.implied)
    return case.instruction.scratch and any(program.scratch for program in ran)


def _code_above_failure(case: Case) -> list[str]:
    """In the failing instruction, leaving out imports and comments."""
    numbered = zip(case.instruction.lines, case.instruction.text.split("\n"), strict=False)
    above = (text for line, text in numbered if line < case.failure.line and case.instruction.kind == "code")
    return [text for text in above if re.match(r"(?!from |import )[\w@]", text)]


def _missing_dependency(case: Case, name: str) -> Cause:
    parent = name.partition(".")[0]
    if parent != name and case.runtime == "python" and parent not in _NAMESPACES and case.in_first_example:
        summary = f"`{case.failure.raised_in}` needs `{name}`, which the installed `{parent}` does not have."
        return defect("version_mismatch", summary, f"Pin a version of `{parent}` that has it, or release a fix.")
    summary = f"`{case.failure.raised_in}` needs `{name}`, which is not installed with it."
    suggestion = f"Declare the package that provides `{name}` as a dependency, or add it to the install step."
    untested = Reason.READERS_OWN if _is_spoken_of(case, name) or _is_readers_own(case, name) else None
    if untested or not case.in_first_example:
        because = "It may be an optional dependency."
        return open_question("missing_prerequisite", summary, suggestion, because=because, untested=untested)
    return defect("missing_prerequisite", summary, suggestion)


def _missing_local_module(case: Case, name: str) -> Cause:
    written = (a.instruction for a in case.earlier if a.outcome == "passed" and not a.instruction.scratch)
    files = {posixpath.basename(file.path).rpartition(".")[0]: file.path for file in written if file.path}
    if name in files and "imported from" in case.failure.error:
        summary = f"An ES module must import `{files[name]}` with its extension."
        suggestion = f"Write `{posixpath.basename(files[name])}` in place of `{name}`."
        return _unless_for_a_bundler(case, defect("broken_example", summary, suggestion, decisive=True))
    summary = f"The example loads `{name or './'}`, which the page never creates."
    if name not in files and (twins := difflib.get_close_matches(name, files, n=1, cutoff=0.8)):
        return defect("broken_example", summary, f"Correct the path: the page calls the file `{files[twins[0]]}`.")
    because = "It may stand for a file of the reader's, or of the product's repository."
    return open_question(
        "missing_prerequisite",
        summary,
        "Show the file, or import the package by name.",
        because=because,
        untested=Reason.READERS_OWN,
    )


def _unless_for_a_bundler(case: Case, cause: Cause) -> Cause:
    program = next((a.instruction for a in reversed(case.earlier) if a.instruction.path == case.instruction.path), None)
    on_a_server = program and program.language == "javascript" and re.search(r"\.listen\(|['\"]node:", program.text)
    return (
        cause
        if on_a_server or not case.instruction.implied
        else cause._replace(blame="undetermined", basis=_ONLY_NODE_MINDS, untested=Reason.OUR_GUESS)
    )


def _is_product(case: Case, module: str) -> bool:
    """Distributions are often named after their module, with a prefix or a suffix."""
    name = module.lower().replace("_", "-")
    parts = (re.split(r"[-.]", package) for package in case.installed)
    return bool(difflib.get_close_matches(name, case.installed, cutoff=0.8)) or any(name in words for words in parts)


def _is_readers_own(case: Case, module: str) -> bool:
    on_page = re.search(rf"\b{re.escape(module)}(\.py\b|/\w+\.py)|startproject {re.escape(module)}", case.replay.source)
    return module.lower().replace("_", "-") not in case.installed and bool(on_page or _READERS_OWN.fullmatch(module))


def _is_spoken_of(case: Case, name: str) -> bool:
    """In prose, or in an install that has not run: by name, or perhaps as an extra."""
    not_run = [
        *(attempt for attempt in case.earlier if attempt.outcome == "skipped"),
        *case.replay.attempts[len(case.earlier) :],
    ]
    installs = [a for a in not_run if a.instruction.kind == "command" and "install" in a.instruction.text]
    # What another tab installs is no help to those who follow this one.
    by_name = any(name in a.instruction.text and not (a.why and a.why.reason is Reason.OTHER_TAB) for a in installs)
    return by_name or any("[" in a.instruction.text for a in installs) or case.prose_mentions(name)

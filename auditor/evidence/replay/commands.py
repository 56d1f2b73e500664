"""What is wrong with a command: an install, a program's name, its options or its port."""

import difflib
import re

from auditor.evidence.replay.case import Case, Cause, defect, open_question
from auditor.readers.literal.shell_source import LOCAL_URL, PACKAGE_MANAGERS, RUNNERS, program_of
from auditor.reasons import Reason
from auditor.scorecard import FindingKind

_NO_RELEASE = r"No matching (?:distribution|version) found for (?P<wanted>\S+?)\.?$|404 +'(?P<named>\S+)' is not in"
_REJECTED_WORD = re.compile(
    r"""(?: no\ such\ (?:option|command) | unrecognized\ (?:arguments?|option) | invalid\ (?:choice|option)
          | unknown\ (?:option|command|argument|flag)s? | could\ not\ consume\ arg | missing\ script | bad\ option )
        :?\ ["'`]?(?P<word>[\w:.-]+)""",
    re.I | re.X,
)
_STANDS_FOR_ANY = re.compile(
    r"(my|your|some|example|foo|bar)([_-].*|package|plugin|lib)? | (package|plugin|module)([_-]name)?"
    r"| (sub)?command | (option|flag|arg)s?\d?",
    re.I | re.X,
)
_EXTENDED_BY_PROJECTS = re.compile(r"\b(manage\.py|django-admin|pytest|py\.test|setup\.py|flask (?!run|--))")
_NO_SUCH_PATH = r"""(?x)
    (?: can't\ open\ file\ '                           # from Python
      | Cannot\ find\ module\ '(?=/workspace/repo/)     # from Node
      | (?:cd|line\ \d+):\ (?!cd:) (?=.*No\ such) )     # from the shell
    (?:/workspace/repo/)? (?P<name>[\w.-]+)"""
_MAKES_FOLDER = re.compile(r"\b(?:mkdir|venv|virtualenv) (?:-p )?(?P<name>[\w.-]+)$")


def failed_install(case: Case) -> Cause | None:
    if not case.instruction.packages or case.failure.symptom != "error":
        return None
    conflict = re.search(r"ResolutionImpossible|ERESOLVE", case.output)
    if "(constraint)" in case.output or (conflict and (case.replay.setup or case.installed)):
        because = "What was pinned or installed beforehand may be part of the conflict."
        return open_question(
            "version_mismatch",
            "This install cannot be resolved.",
            "Check the pins.",
            because=because,
            untested=Reason.OUR_GUESS,
        )
    if missing := re.search(_NO_RELEASE, case.output, re.M):
        return _no_release(case, missing["wanted"] or missing["named"])
    if conflict:
        summary = "The packages that this command installs need versions that conflict."
        return defect("version_mismatch", summary, "Name versions that work together.")
    if case.error_says(r"Invalid requirement|EINVALIDTAGNAME|EINVALIDPACKAGENAME"):
        return defect(
            "broken_example", "The installer cannot read this requirement.", "Correct its spelling or quoting."
        )
    return None if _REJECTED_WORD.search(case.failure.error) else _failed_build(case)


def mistyped_installer(case: Case) -> Cause | None:
    if case.error_says(r"No module named install$"):
        mended = case.failure.quote.replace("-m install", "-m pip install")
        return defect("broken_example", "The install command leaves out `pip`.", f"Write `{mended}`.", decisive=True)
    return None


def unknown_program(case: Case) -> Cause | None:
    missing = case.error_says(r"([\w.+-]+): command not found")
    if not missing:
        return None
    program, summary = missing[1], f"There is no `{missing[1]}` command at this point."
    # Without arguments, a line that starts with the product's name may be output.
    reads_as_command = program == program_of(case.instruction.text) and " " in case.instruction.text
    twin = case.failure.correction
    if twin and reads_as_command and difflib.get_close_matches(twin, case.installed, cutoff=0.5):
        return defect("broken_example", summary, f"Write `{twin}`, which is the command that gets installed.")
    suggestion = f'Say how to install `{program}`, or run again with `--setup "pip install NAME"` (or npm).'
    because = "It may be a tool that readers are expected to have, or a line that is no command."
    is_the_pages = reads_as_command and difflib.get_close_matches(program, [*case.installed, *RUNNERS], cutoff=0.8)
    untested = None if is_the_pages else Reason.READERS_OWN
    return open_question("missing_prerequisite", summary, suggestion, because=because, untested=untested)


def wrong_usage(case: Case) -> Cause | None:
    command, rejected = case.instruction, _REJECTED_WORD.search(case.failure.error)
    word = rejected["word"].rstrip(".") if rejected and case.failure.symptom == "error" else ""
    if not word or command.kind != "command" or word not in command.text:
        return None
    program = program_of(command.text)
    summary, suggestion = f"`{program}` does not accept `{word}`.", "Use what the program's `--help` lists."
    offered = set(re.findall(r"(?<![\w-])-{0,2}[A-Za-z][\w-]+", f"{case.output} {case.replay.prose}")) - {word}
    if twins := difflib.get_close_matches(word, sorted(offered), n=1, cutoff=0.8):
        suggestion = f"Write `{twins[0]}`, if that is what was meant."
    if because := _excuse_for_usage(case, word):
        return open_question("broken_example", summary, suggestion, because=because, untested=Reason.READERS_OWN)
    if not case.installed and program not in RUNNERS | PACKAGE_MANAGERS:
        because = "The page has installed nothing, so this may be another program of the same name."
        return open_question("broken_example", summary, suggestion, because=because)
    if not word.startswith("-") and case.error_says("(?i)unrecognized|consume"):
        return open_question("broken_example", summary, suggestion, because="It may need a file of the reader's.")
    # A program that the page wrote takes what we made of the page; an installed one answers for itself.
    answers_for_itself = program not in RUNNERS and not (command.guess or command.warning)
    return defect("broken_example", summary, suggestion, decisive=answers_for_itself and word.startswith("-"))


def mistyped_path(case: Case) -> Cause | None:
    """The page creates a file or a folder under one name, and then uses nearly that name in its place."""
    missing = case.error_says(_NO_SUCH_PATH)
    if not missing or missing["name"] not in case.instruction.text:
        return None
    done = [attempt.instruction for attempt in case.earlier if attempt.outcome == "passed"]
    files = [step.path for step in done if step.path and not step.scratch]
    folders = [made["name"] for step in done if (made := _MAKES_FOLDER.search(step.text))]
    commands = "\n".join(attempt.instruction.text for attempt in case.replay.attempts if not attempt.instruction.path)
    for twin in difflib.get_close_matches(missing["name"], files + folders, n=1, cutoff=0.85):
        is_sibling = re.sub(r"\d", "", twin) == re.sub(r"\d", "", missing["name"])
        is_used = re.search(rf"(cd|source|python3?|node) {re.escape(twin)}(/|\s|$)", commands)
        if not is_sibling and not is_used:
            summary = f"The page creates `{twin}`, but this command uses `{missing['name']}`."
            return defect("broken_example", summary, "Use the same name in both places.")
    return None


def wrong_port(case: Case) -> Cause | None:
    wanted = LOCAL_URL.search(case.instruction.text)
    if not wanted or not case.error_says(r"Failed to connect|Couldn't connect"):
        return None
    summary = f"Nothing is listening on port {wanted['port']}."
    served = [attempt for attempt in case.earlier if attempt.urls]
    if served and served[-1].instruction.section == case.instruction.section and not served[-1].instruction.implied:
        return defect("broken_example", summary, f"The page's server answers at {served[-1].urls[0]}; use that port.")
    because = "The page may mean a server that it does not start."
    suggestion, untested = "Show the command that starts the server.", None if served else Reason.READERS_OWN
    return open_question("missing_prerequisite", summary, suggestion, because=because, untested=untested)


def _no_release(case: Case, wanted: str) -> Cause:
    summary, suggestion = f"The registry has no release that matches `{wanted}`.", "Correct the name or the version."
    if latest := re.search(r"from versions: (?!none)(?:.*, )?(\S+)\)", case.output):
        suggestion = f"Name a published version; the latest is {latest[1]}."
    name, version = re.split(r"(?<!^)[^\w./-]", wanted)[0], wanted.rpartition("==")[2]
    kind: FindingKind = "broken_example" if name == wanted else "version_mismatch"
    if _STANDS_FOR_ANY.fullmatch(name) or re.search(r"index-url|--registry| -[if] ", case.instruction.text):
        return open_question(
            kind,
            summary,
            suggestion,
            because="It may be a stand-in, or on another registry.",
            untested=Reason.READERS_OWN,
        )
    if re.search(rf"different python version:.*\b{re.escape(version)} Requires", case.output):
        return open_question(
            kind,
            summary,
            suggestion,
            because="It is published for another version of Python.",
            untested=Reason.ENVIRONMENT,
        )
    return defect(kind, summary, suggestion, decisive=True)


def _failed_build(case: Case) -> Cause:
    summary, suggestion = "This install fails.", "Publish a wheel, or say what the build needs."
    if re.search(r"use_2to3 is invalid|SyntaxError: |FileNotFoundError: .*(README|requirements|LICENSE)", case.output):
        return defect("broken_example", "The package's own build script fails, so it cannot be installed.", suggestion)
    return open_question(
        "broken_example",
        summary,
        suggestion,
        because="A build may need tools that the sandbox lacks.",
        untested=Reason.OUR_GUESS,
    )


def _excuse_for_usage(case: Case, word: str) -> str:
    files = [attempt.instruction.path for attempt in case.earlier if attempt.outcome == "passed"]
    if case.error_says(r"(?i)missing script") and not any(path.endswith("package.json") for path in files):
        return "It may be meant for the product's repository."
    if _STANDS_FOR_ANY.fullmatch(word.lstrip("-")):
        return f"`{word}` may stand for any that the reader needs."
    if _EXTENDED_BY_PROJECTS.search(case.instruction.text):
        return "It may need a project or a plug-in of the reader's."
    return ""

"""What an agent's action is about, and whether a page's words ask for it."""

import posixpath
import re
from collections.abc import Collection

from auditor.actions import Action, relative
from auditor.ecosystems import analyze
from auditor.ecosystems.protocol import Role
from auditor.plan.install_steps import activates

_ASKS = re.compile(
    r"\b(install|requir|need|depend|prerequisite|creat|mak(e|ing)\b|set\b|export|save|put\b|provid|suppl|download"
    r"|activat|initiali[sz]|assum|suppos|must\b|should\b|first\b|before\b)",
    re.I,
)
_SAYS_WHERE = re.compile(r"\b(cd|chang\w+|switch|move|go|navigate|enter|inside|within|from|run)\b", re.I)
_TOPICS = {
    "init": ("initiali", "package.json", "new project"),
    "migrate": ("migrat",),
    "mkdir": ("a folder", "a directory", "new folder", "new directory"),
    "export": ("environment variable",),
}
"""Words of commands, each with the words by which prose can ask for it without naming anything."""
_NAMES_ITS_OPERANDS = ("export", "mkdir", "touch", "cd", "cp")


def subjects_of(action: Action) -> list[str]:
    """Returns what an action brings into being or goes to: packages, variables, files and folders."""
    command = action.command
    if action.path:
        return [action.name]
    if action.install:
        return list(action.install.packages)
    if action.invocation and action.is_code:
        names = [
            text
            for text in analyze(action.invocation.ecosystem.name, action.invocation.target).strings
            if " " not in text
        ]
    elif command.program in _NAMES_ITS_OPERANDS:
        names = [word.partition("=")[0] for word in command.operands]
    else:
        names = [command.output_file, *(word for word in command.words if word.startswith("--"))]
    return [name for path in names if (name := posixpath.basename(relative(path).rstrip("/"))).strip(".")]


def is_named_in(text: str, action: Action) -> bool:
    return any(mentions(text, subject) for subject in subjects_of(action))


def mentions(text: str, subject: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(subject.replace('_', '-'))}(?![\w-])", text.replace("_", "-"), re.I))


def asks_for(prose: str, action: Action, page_commands: Collection[str]) -> bool:
    """True for words such as "make sure that `requests` is installed", which a person follows and a replay cannot."""
    command, words = action.command, prose.lower()
    if command.program == "cd":
        # "Save this as `site/app.py`" names the folder, and sends nobody there.
        without_files = " ".join(word for word in prose.split() if "." not in word.partition("/")[2].rstrip("`.:,"))
        return bool(_SAYS_WHERE.search(prose)) and is_named_in(without_files, action)
    if is_own_environment(action) and ("virtual" in words or "venv" in words):
        return True
    # Where the page gives such a command itself, its words are about that one.
    topics = set(command.words[:3]) - {word for given in page_commands for word in given.split()}
    if any(phrase in words for topic in topics for phrase in _TOPICS.get(topic, ())):
        return True
    # To speak of a variable or a file at all is to say that it must be there.
    needs_no_verb = command.program == "export" or makes_a_file(action)
    return is_named_in(prose, action) and bool(needs_no_verb or _ASKS.search(prose))


def makes_a_file(action: Action) -> bool:
    program = action.command.program
    return (
        bool(action.path)
        or program in ("touch", "cp")
        or (program in ("echo", "printf", "cat") and bool(action.command.output_file))
    )


def is_own_environment(action: Action) -> bool:
    return action.has_role(Role.MAKE_ENVIRONMENT) or activates(action.command)

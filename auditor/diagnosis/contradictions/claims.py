"""The names and flags that a page mentions and the replay did not try. Whose they are is asked later."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from auditor import shell
from auditor.diagnosis.contradictions.statements import Statement, sentences, skipped_code
from auditor.docs.parsing.inline import CODE_SPAN
from auditor.ecosystems.python.python_source import parse
from auditor.page import Code, Page
from auditor.steps import Attempt

_DOTTED = re.compile(r"(?:new |await )?(?P<at>@?)(?P<name>\w+(?:\.\w+)+)(?P<call>\(.*\);?)?", re.A)
_CALLED_CODE = re.compile(r"(?<!\.py`)(?<!\.js`) (function|method|class|decorator|exception|helper)\b")
_CLASS_NAME = re.compile(r"([A-Z][a-z0-9]+){2,}")
_FLAG = re.compile(r"--[a-z][a-z0-9-]+(?=$|[= ])")
_OTHER_TOOL = re.compile(r"\b(pip|uv|npm|yarn|node|git|docker|curl)\b", re.I)
_RUNNER = re.compile(r"^(\$ )?((npx|uvx|uv run|poetry run|python3? -m) )?")
_SCRIPT = re.compile(r"--|.*\.(py|[cm]?[jt]s|sh)")
_JS_IMPORT = re.compile(
    r"\b(?:import|const|let|var)\s+(?:\* as )?(?:(?P<whole>\w+)|\{(?P<parts>[\w\s,:]+)\})\s*"
    r"(?:from\s*|=\s*require\()['\"](?P<package>[^'\"]+)['\"](?!\)[.(])"
)


class Claim(NamedTuple):
    kind: Literal["python", "javascript", "flag"]
    path: tuple[str, ...]
    """A module or package and the names under it; or a program, its subcommands and a flag; or a flag alone."""
    where: Statement


def claims_in(page: Page, attempts: Sequence[Attempt]) -> dict[str, Claim]:
    """The first mention of each, under a key that names it."""
    code = "\n".join(block.text for block in page.blocks if isinstance(block, Code))
    packages = {found["whole"]: found["package"] for found in _JS_IMPORT.finditer(code)}
    defined = set(re.findall(r"\b(?:def|class|function|as) (\w+)", code) + re.findall(r"\b(\w+) ?=(?!=)", code))
    # After `from clock import clock`, or `clock = Clock()`, the name is no longer the module's.
    rebound = defined.union(re.findall(r"\w+", " ".join(re.findall(r"\bfrom \S+ import (.*)", code))))
    modules = set(re.findall(r"\bimport (\w+)$", code, re.M)) - rebound
    found = [claim for sentence in sentences(page) for claim in _in_prose(sentence, packages, rebound)]
    found += (claim for example in skipped_code(page, attempts) for claim in _in_code(example, modules))
    ran = " ".join(attempt.step.text for attempt in attempts if attempt.outcome != "skipped")
    programs = " ".join(attempt.step.text for attempt in attempts if attempt.step.language != "shell")
    own_flags = {f"--{word}" for word in re.findall(r"\w[\w-]*", programs.replace("_", "-"))}
    settled = {*re.findall(r"[\w-]+", ran), *defined, *own_flags}
    # A flag on its own belongs to whichever program the page shows it with.
    owned = {(claim.path[-1],) for claim in found if len(claim.path) > 1}
    claims: dict[str, Claim] = {}
    for claim in found:
        if claim.path[-1] not in settled and claim.path not in owned:
            claims.setdefault(" ".join([claim.kind, *claim.path]), claim)
    return claims


def _in_prose(sentence: Statement, packages: dict[str, str], rebound: set[str]) -> Iterator[Claim]:
    for span in CODE_SPAN.finditer(sentence.text):
        text, where = " ".join(span[0].strip("`").split()), sentence.at(span.start())
        if dotted := _DOTTED.fullmatch(text):
            head, *rest = dotted["name"].split(".")
            # Files, hosts, loggers and settings have dotted names too, but nobody calls them.
            is_called = dotted["at"] or dotted["call"] or _CALLED_CODE.match(sentence.text, span.end())
            if head in packages and is_called:
                yield Claim("javascript", (packages[head], *rest), where)
            elif head not in rebound and (is_called or _CLASS_NAME.fullmatch(rest[-1])):
                yield Claim("python", (head, *rest), where)
        elif (flag := _FLAG.match(text)) and not _OTHER_TOOL.search(sentence.text):
            yield Claim("flag", (flag[0],), where)
        elif not flag:
            yield from (Claim("flag", path, where) for path in _flags_in(text))


def _in_code(example: Statement, modules: set[str]) -> Iterator[Claim]:
    if example.language == "shell":
        yield from (Claim("flag", path, example.around(path[-1])) for path in _flags_in(example.text))
    elif example.language == "javascript":
        for found in _JS_IMPORT.finditer(example.text):
            for name in re.findall(r"(?:^|,)\s*(\w+)", found["parts"] or ""):
                yield Claim("javascript", (found["package"], name), example.around(name))
    # A missing name may be just what the example is testing for.
    elif example.language in ("python", "session") and not re.search(r"\b(except|hasattr)\b", example.text):
        for node in ast.walk(parse(example.text) or ast.Pass()):
            if isinstance(node, ast.ImportFrom) and node.module and not node.level:
                for name in (alias.name for alias in node.names if alias.name != "*"):
                    yield Claim("python", (*node.module.split("."), name), example.around(name))
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in modules:
                yield Claim("python", (node.value.id, node.attr), example.around(f".{node.attr}"))


def _flags_in(command: str) -> Iterator[tuple[str, ...]]:
    for words in (each.words for each in shell.commands_in(_RUNNER.sub("", command))):
        subcommands: list[str] = []
        for previous, word in pairwise(words):
            if _SCRIPT.fullmatch(word):  # What follows may be the script's own.
                break
            if flag := _FLAG.match(word):
                yield (words[0], *subcommands, flag[0])
            elif re.fullmatch(r"[a-z][\w:-]*", word) and not previous.startswith("-"):
                subcommands.append(word)

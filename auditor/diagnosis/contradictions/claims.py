"""The names and flags that a page mentions and the replay did not try. Whose they are is asked later."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from auditor import shell
from auditor.diagnosis.contradictions.statements import Statement, sentences, skipped_code
from auditor.docs.parsing.inline import CODE_SPAN
from auditor.ecosystems import ECOSYSTEMS, ecosystem_of, language_of_file
from auditor.page import Code, Page
from auditor.steps import Attempt

_DOTTED = re.compile(r"(?:new |await )?(?P<at>@?)(?P<name>\w+(?:\.\w+)+)(?P<call>\(.*\);?)?", re.A)
_CALLED_CODE = re.compile(r" (function|method|class|decorator|exception|helper)\b")
_CLASS_NAME = re.compile(r"([A-Z][a-z0-9]+){2,}")
_FLAG = re.compile(r"--[a-z][a-z0-9-]+(?=$|[= ])")
_TOOLS = sorted({"git", "docker", "curl"}.union(*(each.programs for each in ECOSYSTEMS)))
_OTHER_TOOL = re.compile(rf"\b({'|'.join(map(re.escape, _TOOLS))})\b", re.I)
_RUNNERS = (re.escape(runner) for each in ECOSYSTEMS for runner in each.runners)
_RUNNER = re.compile(rf"^(\$ )?(({'|'.join(_RUNNERS)}) )?")


class Claim(NamedTuple):
    kind: str
    """`flag`, or the name of an ecosystem."""
    path: tuple[str, ...]
    """A module or package and the names under it; or a program, its subcommands and a flag; or a flag alone."""
    where: Statement


def claims_in(page: Page, attempts: Sequence[Attempt]) -> dict[str, Claim]:
    """The first mention of each, under a key that names it."""
    code = "\n".join(block.text for block in page.blocks if isinstance(block, Code))
    defined = set(re.findall(r"\b(?:def|class|function|as) (\w+)", code) + re.findall(r"\b(\w+) ?=(?!=)", code))
    found = [claim for sentence in sentences(page) for claim in _in_prose(sentence, code)]
    found += (claim for example in skipped_code(page, attempts) for claim in _in_code(example, code))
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


def _in_prose(sentence: Statement, code: str) -> Iterator[Claim]:
    for span in CODE_SPAN.finditer(sentence.text):
        text, where = " ".join(span[0].strip("`").split()), sentence.at(span.start())
        if dotted := _DOTTED.fullmatch(text):
            names = dotted["name"].split(".")
            # Files, hosts, loggers and settings have dotted names too, but nobody calls them.
            is_named_as_code = _CALLED_CODE.match(sentence.text, span.end()) and not language_of_file(text)
            if dotted["at"] or dotted["call"] or is_named_as_code or _CLASS_NAME.fullmatch(names[-1]):
                yield from (
                    Claim(each.name, path, where) for each in ECOSYSTEMS if (path := each.resolve_name(names, code))
                )
        elif (flag := _FLAG.match(text)) and not _OTHER_TOOL.search(sentence.text):
            yield Claim("flag", (flag[0],), where)
        elif not flag:
            yield from (Claim("flag", path, where) for path in _flags_in(text))


def _in_code(example: Statement, code: str) -> Iterator[Claim]:
    if example.language == "shell":
        yield from (Claim("flag", path, example.around(path[-1])) for path in _flags_in(example.text))
    elif (ecosystem := ecosystem_of(example.language)) and example.language == ecosystem.name:
        for path in ecosystem.names_taken(example.text, code):
            is_an_attribute = f".{path[-1]}" in example.text
            yield Claim(ecosystem.name, path, example.around(f".{path[-1]}" if is_an_attribute else path[-1]))


def _flags_in(command: str) -> Iterator[tuple[str, ...]]:
    for words in (each.words for each in shell.commands_in(_RUNNER.sub("", command))):
        subcommands: list[str] = []
        for previous, word in pairwise(words):
            if (
                word == "--" or word.endswith(".sh") or ("." in word and language_of_file(word))
            ):  # What follows may be the script's own.
                break
            if flag := _FLAG.match(word):
                yield (words[0], *subcommands, flag[0])
            elif re.fullmatch(r"[a-z][\w:-]*", word) and not previous.startswith("-"):
                subcommands.append(word)

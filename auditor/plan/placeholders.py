"""Gaps that the reader is meant to fill in."""

import re
from collections.abc import Collection

from auditor import shell
from auditor.ecosystems.protocol import SourceInfo
from auditor.reasons import Reason, Why, why

PARTS_LEFT_OUT = why(Reason.FRAGMENT, "with parts left out")

_ANYWHERE = re.compile(
    r"""(?i: \b your [_-] [\w-]+                                                        # YOUR_KEY
           | \b your (?:user|name|app|project|token|key|pass|file|api|domain|module) \w*  # yourproject
           | (?<=["']) your \  [\w ]* (?:key|token|secret|id|password|here) (?=["'])      # "your api key"
           | \b path [/_\\-] to \b [\w/.-]* | /some/ [\w/.-]+                             # path/to/file
           | \b \w+ [_-] here \b | \b x{4,} \b | \b changeme \b )
        | (?<=["'/=]) < [A-Za-z]+ [ _-] [\w -]+ > (?!.*</)                              # "<api key>", but not HTML
        | (?<=["']) < [A-Z_]+ > (?=["'])                                                # "<TOKEN>"
        | (?<=["']) (?![A-Z][a-z]+\.|\w+ing\.) [\w-]* \.\.\. (?=["'])                   # "sk-...", but not "Wait..."
    """,
    re.X,
)
_IN_COMMANDS = re.compile(
    r"""(?<!<) < [A-Za-z][\w .|/:-]* (?<!\s) >            # <name>
        | (?<=\s) \[ [^\]\s"'] [^\]]* \]                  # [options]
        | (?<!\S) \.\.\. (?!\S) | …
        | (?<![$%{]) \{ [A-Za-z_-]+ \} | \{\{ .*? \}\}    # {name}, but not a variable
        | (?<=[ =]) [A-Z_]* (?:FILE|PATH|DIR|NAME|URL|OPTIONS|ARGS?|COMMAND|PACKAGE|KEY|TOKEN) [A-Z_]* (?!\S)
    """,
    re.X,
)
_OPTIONS_IN_BRACKETS = re.compile(r"\[(?:--?\w|<?(?:options?|flags?|args?|arguments|command)\b)", re.I)
_IN_ANGLE_BRACKETS = re.compile(r"(?<=[\s(=])<[\w -]+>")
_ELLIPSIS_IN_DATA = re.compile(r"^\s*(?:\.\.\.|…),?\s*(?:(?:#|//).*)?$|[(\[{,=]\s*(?:\.\.\.|…)\s*[)\]},]", re.M)
_SAYS_IT_OMITS = re.compile(r"^(?:#|//|/\*)\s*(?:\.\.\.|…|.*\b(?:rest of|existing code|as before|omitted)\b)")
_ASKS_TO_FILL_IN = re.compile(r"\b(your\b.*\bhere|goes? here|fill in|replace (this|with)|todo)\b", re.I)
_STAND_IN = re.compile(
    r"""(?:@[\w-]+/)? (?: (?:my|your|some|example)(?:[_.-].*|thing|package|pkg|plugin|lib\w*|module|project|app|tool)
          | (?:package|pkg|plugin|module|project|(?:sub)?command|option|flag|arg)s?(?:[_-]?name|[_-]?[a-c1-3])?
          | name | foo | bar | baz | foo[_-]?bar | whatever | anything | [xyz] )
        | @(?:my|your|some)[\w-]*/.* | @(?:scope|org|user(?:name)?)/.*""",
    re.I | re.X,
)


def is_stand_in(name: str) -> bool:
    """True for a name that stands for any. A stranger may have published a package under it."""
    return bool(_STAND_IN.fullmatch(name))


def gap_in_command(line: str) -> Why | None:
    script = shell.parse(line)
    if _OPTIONS_IN_BRACKETS.search(script.unquoted):
        return why(Reason.SYNOPSIS)
    bare = script.unquoted.partition("<<")[0]
    found = _ANYWHERE.search(script.code.partition("<<")[0]) or (
        not bare.startswith("export") and _IN_COMMANDS.search(bare)
    )
    found = found or _IN_ANGLE_BRACKETS.search(bare)
    return why(Reason.PLACEHOLDER, found[0]) if found else None


def gap_in_code(source: str, info: SourceInfo, own_names: Collection[str] = ()) -> Why | None:
    """`own_names` are those of the page's files, which are no placeholders whatever they look like."""
    found = placeholder_in_code(info, own_names) or (not info.is_valid and _first(_IN_ANGLE_BRACKETS, source))
    return why(Reason.PLACEHOLDER, found) if found else PARTS_LEFT_OUT if info.has_gap else None


def placeholder_in_code(info: SourceInfo, own_names: Collection[str] = ()) -> str:
    words = [
        *sorted(info.identifiers),
        *(each.module for each in info.imports),
        *(f'"{text}"' for text in info.strings),
    ]
    return _first(_ANYWHERE, "\n".join(word for word in words if word.strip('"./') not in own_names))


def placeholder_in_text(text: str) -> str:
    return _first(_ANYWHERE, text)


def placeholder_comment(source: str, info: SourceInfo) -> str:
    """Returns a comment that stands where the reader is to put something."""
    for _, comment in info.comments:
        before, _, after = source.partition(comment)
        fills_its_brackets = before.rstrip().endswith(("(", "[", "{")) and after.lstrip().startswith((")", "]", "}"))
        if fills_its_brackets or _ASKS_TO_FILL_IN.search(comment):
            return comment
    return ""


def has_gap_in_data(text: str) -> bool:
    return bool(_ELLIPSIS_IN_DATA.search(text))


def says_it_omits(info: SourceInfo) -> bool:
    return any(_SAYS_IT_OMITS.match(comment) for _, comment in info.comments)


def _first(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text)
    return found[0] if found else ""

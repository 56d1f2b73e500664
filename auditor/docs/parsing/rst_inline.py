"""Converts reST's literals, roles and references to Markdown."""

import re
from collections.abc import Mapping

from auditor.docs.parsing.directives import split_target
from auditor.docs.parsing.inline import code_span, link_to

_TARGET = re.compile(r"^\.\. _`?([^:`\n]+)`?:[ \t]*(?:\n[ \t]+)?(\S+)", re.MULTILINE)
_MARKUP = re.compile(
    r"""``(?P<literal>\S.{0,1000}?)``(?!`)
      | (?<=`)\\(?=\w) | \\[ ]
      | (?::(?P<role>[\w:.+-]{1,40}):)? `(?P<words>[^`]{1,1000})` (?P<reference>__?)?
      | (?<![\w.-]) (?P<name>[\w.-]{1,100})_ (?![\w(])""",
    re.DOTALL | re.VERBOSE,
)
_TITLED_NAME = re.compile(r"([\w.()]+)\s+<[\w.]+\.\1>")
"""A reference to an object, as `load <json.load>`. In `cat <file>` the brackets are a placeholder."""
_ROLES_OF_PLAIN_WORDS = {"ref", "term", "abbr", "emphasis", "strong", "guilabel", "menuselection", "dfn"}


def link_targets(source: str) -> dict[str, str]:
    return {_key(name): url for name, url in _TARGET.findall(source) if not url.endswith("_")}


def to_markdown(text: str, targets: Mapping[str, str]) -> str:
    def convert(match: re.Match[str]) -> str:
        if match["literal"]:
            new = code_span(match["literal"])
        elif name := match["name"]:
            new = link_to(targets[_key(name)], name) if _key(name) in targets else match[0]
        elif match["reference"]:
            new = _reference(match["words"], targets)
        elif match["words"]:
            new = role_to_markdown(match["role"] or "", match["words"])
        else:  # An escape that only joins markup to the letters beside it.
            new = ""
        return new + "\n" * (match[0].count("\n") - new.count("\n"))

    return _MARKUP.sub(convert, text)


def role_to_markdown(role: str, content: str) -> str:
    if not role and (titled := _TITLED_NAME.fullmatch(content)):
        return code_span(titled[1])
    if role in ("", "file", "samp", "command", "code", "literal"):
        return code_span(content)
    words, target = split_target(content)
    if role in ("doc", "download"):
        return link_to(target, words)
    if role in _ROLES_OF_PLAIN_WORDS:
        return words
    return code_span(words.rpartition(".")[2] if words.startswith("~") else words.lstrip("!"))


def _reference(content: str, targets: Mapping[str, str]) -> str:
    words, target = split_target(content)
    if content.startswith("<") and content.endswith(">"):
        words = target = content[1:-1]
    elif words == content or target.endswith("_"):
        target = targets.get(_key(target.removesuffix("_")), "")
    return link_to("".join(target.split()), words) if target else words


def _key(name: str) -> str:
    return " ".join(name.lower().split())

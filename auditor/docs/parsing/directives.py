"""Handles Sphinx's directives, which have different syntax in reST and MyST but the same meaning."""

import re
from dataclasses import dataclass

from auditor.docs.parsing.builder import PageBuilder
from auditor.docs.parsing.includes import Include, Parse
from auditor.docs.parsing.inline import link_to
from auditor.docs.parsing.lines import Line, dedented, joined, trimmed

ASIDES = {
    *("admonition", "attention", "caution", "danger", "error", "hint", "important", "note", "seealso", "tip"),
    *("warning", "info", "details", "dropdown", "collapse", "toggle", "sidebar", "epigraph", "todo"),
    *("deprecated", "versionadded", "versionchanged", "versionremoved"),
}
_CODE = {"code", "code-block", "sourcecode", "code-cell", "parsed-literal"}
_CODE_IN_A_SET_LANGUAGE = {
    "doctest": "pycon",
    "testcode": "python",
    "testoutput": "text",
    "ipython": "ipython",
    "console": "console",
}
_TABS = {"tab", "tab-item", "group-tab"}
_UNSEEN = {"raw", "image", "meta", "index", "contents", "currentmodule", "module", "role", "testsetup", "testcleanup"}
_OPTION = re.compile(r":([\w-]+):(?:\s+(.*))?")
_TITLED_TARGET = re.compile(r"(.*\S)\s*<([^<>]+)>", re.DOTALL)


@dataclass(frozen=True)
class Directive:
    line: int
    name: str
    argument: str
    options: dict[str, str]
    body: list[Line]

    @classmethod
    def read(cls, line: int, name: str, argument: str, block: list[Line]) -> "Directive":
        options, taken = _yaml_options(block)
        while taken < len(block) and (option := _OPTION.fullmatch(block[taken].text.strip())):
            options[option[1]] = _unquoted(option[2] or "")
            margin = block[taken].indent
            taken += 1
            while taken < len(block) and not block[taken].blank and block[taken].indent > margin:
                taken += 1
        return cls(line, name.lower(), argument.strip(), options, block[taken:])

    @property
    def title(self) -> str:
        return self.options.get("caption", "").replace("`", "")


def _yaml_options(block: list[Line]) -> tuple[dict[str, str], int]:
    """Parses MyST options written between two `---` lines. Also returns how many lines they take."""
    texts = [line.text.strip() for line in block]
    if texts[:1] != ["---"] or "---" not in texts[1:]:
        return {}, 0
    end = texts.index("---", 1)
    pairs = (text.partition(":") for text in texts[1:end])
    return {name: _unquoted(value.strip()) for name, _, value in pairs}, end + 1


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 2 and value[0] == value[-1] and value[0] in "\"'" else value


def split_target(reference: str) -> tuple[str, str]:
    """Splits `words <target>` into its words and its target. A bare target serves as both."""
    titled = _TITLED_TARGET.fullmatch(reference)
    return (titled[1], titled[2]) if titled else (reference, reference)


def add_directive(page: PageBuilder, directive: Directive, parse: Parse) -> None:
    name, line = directive.name, directive.line
    if name in _UNSEEN or "hide" in directive.options:
        page.comment(line, f"{name}:: {directive.argument}\n{joined(directive.body)}")
    elif name == "highlight":
        page.default_language = directive.argument
    elif name in ("include", "literalinclude"):
        _add_include(page, directive, parse)
    elif name == "toctree":
        _add_contents(page, directive)
    elif name in _CODE or name in _CODE_IN_A_SET_LANGUAGE:
        language = _CODE_IN_A_SET_LANGUAGE.get(name) or directive.argument or page.default_language
        page.code(line, _code_of(page, directive), language, directive.title)
    elif name == "prompt":
        language = directive.argument.partition(" ")[0] or directive.options.get("language", "bash")
        page.code(line, _code_of(page, directive), language)
    elif name == "code-tab":
        language, _, label = directive.argument.partition(" ")
        with page.inside(tab=label or language):
            page.code(line, dedented(directive.body), language, directive.title)
    else:
        _add_container(page, directive, parse)


def _code_of(page: PageBuilder, directive: Directive) -> list[Line]:
    lines = dedented(directive.body)
    if directive.name == "parsed-literal" or "substitutions" in directive.options:
        return [Line(line.number, page.substitutions.in_code(line.text)) for line in lines]
    return lines


def _add_container(page: PageBuilder, directive: Directive, parse: Parse) -> None:
    name, line, argument = directive.name, directive.line, directive.argument
    if "new-set" in directive.options:
        page.end_tab_group()
    with page.inside(
        tab=argument if name in _TABS else None, aside=name in ASIDES, default="selected" in directive.options
    ):
        if name == "tab-set-code":
            page.code_blocks_are_tabs()
        if name in ASIDES:
            page.label(line, name.capitalize())
            parse([Line(line, argument), *directive.body])
            return
        if argument and name not in _TABS and name not in ("container", "only", "figure", "grid", "rst-class"):
            parse([Line(line, argument)])
        parse(directive.body)


def _add_include(page: PageBuilder, directive: Directive, parse: Parse) -> None:
    include, options = Include(directive.argument, directive.options), directive.options
    if directive.name == "literalinclude" or "literal" in options or "code" in options:
        include.as_code(page, directive.line, options.get("language") or options.get("code", ""), directive.title)
    elif not directive.argument.startswith("<"):  # <isonum.txt> and its kin only define characters.
        include.as_document(page, directive.line, parse)


def _add_contents(page: PageBuilder, directive: Directive) -> None:
    for entry in trimmed(directive.body):
        words, target = split_target(entry.text.strip())
        if target and target != "self" and "*" not in target:
            page.prose(entry.number, f"- {link_to(target, words)}")

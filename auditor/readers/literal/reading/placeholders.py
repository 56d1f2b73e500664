"""Gaps that the reader is meant to fill in."""

import ast
import re

from auditor.readers.literal.python_source import parse
from auditor.readers.literal.shell_source import without_comments, words_of
from auditor.reasons import Reason, Why, why

_ANYWHERE = re.compile(
    r"""(?i: \b your [_-] [\w-]+                                                        # YOUR_KEY
           | \b your (?:user|name|app|project|token|key|pass|file|api|domain|module) \w*  # yourproject
           | (?<=["']) your \  [\w ]* (?:key|token|secret|id|password|here) (?=["'])      # "your api key"
           | \b path [/_\\-] to \b [\w/.-]* | /some/ [\w/.-]+                             # path/to/file
           | \b \w+ [_-] here \b | \b x{4,} \b | \b changeme \b )
        | (?<=["'/=]) < [A-Za-z]+ [ _-] [\w -]+ > (?!.*</)                              # "<api key>", but not HTML
        | (?<=["']) < [A-Z_]+ > (?=["'])                                                # "<TOKEN>"
        | (?<=["']) [\w-]* \.\.\. (?=["'])                                              # "sk-..."
    """,
    re.X,
)
_IN_COMMANDS = re.compile(
    r"""< [A-Za-z][\w .|/:-]* (?<!\s) >                   # <name>
        | (?<=\s) \[ [^\]\s"'] [^\]]* \]                  # [options]
        | (?<!\S) \.\.\. (?!\S) | …
        | (?<![$%{]) \{ [A-Za-z_-]+ \} | \{\{ .*? \}\}    # {name}, but not a variable
    """,
    re.X,
)
_SYNOPSIS_WORD = re.compile(
    r"(--[\w-]+=)?[A-Z_]*(FILE|PATH|DIR|NAME|URL|OPTIONS|ARGS?|COMMAND|PACKAGE|KEY|TOKEN)[A-Z_]*"
)
_ELISION = re.compile(r"^\s*(?:\.\.\.|…),?\s*(?:(?:#|//).*)?$|[(\[{,=]\s*(?:\.\.\.|…)\s*[)\]},]|=\s*\.\.\.\s*$", re.M)
_ELIDED_IN_COMMENT = re.compile(
    r"^\s*(?:#|//|/\*)\s*(?:\.\.\.|…|.*\b(?:rest of|existing code|as before|omitted)\b)", re.M
)
_FRAGMENT = why(Reason.FRAGMENT, "with parts left out")
_COMMENT = r"(?:/\*[^\n]*?\*/|(?://|\#)[^\n]*)"
_COMMENT_FOR_A_VALUE = re.compile(
    rf"""[(\[{{] \s* (?P<alone>{_COMMENT}) \s* [)\]}}]                            # all that its brackets hold
        | (?<!\S) (?=(?P<asks>{_COMMENT})) .*?
          \b (?i: your \b .* \b here | goes? \ here | fill \ in | replace \ (?:this|with) | todo ) \b""",
    re.X,
)
_OPTIONS_IN_BRACKETS = re.compile(r"\[(?:-\w|--\w|<?(?:options?|flags?|args?|arguments|command)\b)", re.I)
_STAND_IN_PACKAGE = re.compile(
    r"""(?:@[\w-]+/)? (?: (?:my|your|some|example)(?:[_.-].*|thing|package|pkg|plugin|lib\w*|module|project|app|tool)
          | (?:package|pkg|plugin|module|project)(?:[_-]?name|[_-]?[a-c1-3])? | name | foo | bar | baz | foo[_-]?bar )
        | @(?:my|your|some)[\w-]*/.* | @(?:scope|org|user(?:name)?)/.*""",
    re.I | re.X,
)


def reason_to_skip_command(command: str) -> Why | None:
    text = without_comments(command).partition("<<")[0]
    unquoted = re.sub(r""""[^"]*"|'[^']*'""", "", text)
    if _OPTIONS_IN_BRACKETS.search(unquoted):
        return why(Reason.SYNOPSIS)
    synopsis = (_SYNOPSIS_WORD.fullmatch(word) for word in words_of(unquoted)[1:] if not text.startswith("export"))
    return _reason(_ANYWHERE.search(text) or _IN_COMMANDS.search(unquoted) or next(filter(None, synopsis), None))


def reason_to_skip_code(source: str) -> Why | None:
    tree = parse(source)
    if tree is None:
        gap = _ANYWHERE.search(source) or re.search(r"(?<=[\s(=])<[\w -]+>", source)
        return _reason(gap) or (_FRAGMENT if "..." in source or "…" in source else None)
    return _reason(_ANYWHERE.search(ast.unparse(tree))) or (_FRAGMENT if _has_elided_value(tree) else None)


def reason_to_skip_file(text: str, language: str) -> Why | None:
    if language == "python" and (tree := parse(text)):
        return _FRAGMENT if _has_elided_value(tree) else None
    return _FRAGMENT if _ELISION.search(text) else None


def placeholder_in(text: str) -> str:
    found = _ANYWHERE.search(text)
    return found[0] if found else placeholder_comment_in(text)


def placeholder_comment_in(text: str) -> str:
    """A comment that stands where the reader is to put something."""
    found = _COMMENT_FOR_A_VALUE.search(text)
    return found["alone"] or found["asks"] if found else ""


def is_stand_in(package: str) -> bool:
    """True for a name that stands for any package. A stranger may have published one under it."""
    return bool(_STAND_IN_PACKAGE.fullmatch(package))


def omission_in(text: str) -> str:
    """A file with a gap can be written, but what then goes wrong may be due to the gap."""
    return "The example leaves parts out." if _ELIDED_IN_COMMENT.search(text) or _ELISION.search(text) else ""


def _reason(placeholder: re.Match[str] | None) -> Why | None:
    return why(Reason.PLACEHOLDER, placeholder[0]) if placeholder else None


def _has_elided_value(tree: ast.Module) -> bool:
    """`...` is real code as a function's body, in a subscript, and as the default in `Field(...)` and its kin."""
    values: list[ast.AST] = [node.value for node in tree.body if isinstance(node, ast.Expr)]
    real: set[ast.AST] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Subscript():
                real.update(ast.walk(node.slice))
            case ast.Call() if not re.search(r"(Field|Option|Argument|Query|Body|Form|File)$", ast.unparse(node.func)):
                values += [*node.args, *(keyword.value for keyword in node.keywords)]
            case ast.List() | ast.Set() | ast.Tuple():
                values += node.elts
            case ast.Assign():
                values.append(node.value)
    return any(isinstance(value, ast.Constant) and value.value is ... and value not in real for value in values)

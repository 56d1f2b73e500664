"""Puts the keys that a run is given where a page has a placeholder for one."""

import re
from collections.abc import Mapping

from auditor.ecosystems import ecosystem_of
from auditor.plan.blocks import Block
from auditor.plan.placeholders import placeholder_in_text
from auditor.redaction import names_a_credential
from auditor.steps import Line

_VALUE = re.compile(r"""<[\w -]+>|(?<=["'])(?i:your) [\w ]+(?=["'])|(?<![\w$.-])[\w.-]+""")
_ASSIGNED_TO = re.compile(r"""\b([A-Z][A-Z\d_]+)["'\]]*\s*[=:]\s*["']?$""")
_READS_A_VARIABLE = re.compile(r"""env\w*(?:\[|\(|\.get\()["']$|\$\{$""")
_KINDS = frozenset(["key", "apikey", "token", "secret", "bearer", "password"])
_ANY_KEYS_WORDS = _KINDS - {"password"} | set(
    "access api auth goes here insert it my paste personal sk the your".split()
)


def fill_keys(blocks: list[Block], keys: Mapping[str, str]) -> None:
    """`keys` has the text to put in for each variable."""
    for block in (block for block in blocks if keys):
        is_code = ecosystem_of(block.language) is not None
        block.lines = [_filled(line, keys, is_code=is_code) for line in block.lines]
        block.entries = [[_filled(line, keys, is_code=is_code) for line in entry] for entry in block.entries]


def _filled(line: Line, keys: Mapping[str, str], *, is_code: bool) -> Line:
    def fill(value: re.Match[str]) -> str:
        before, after = line.text[: value.start()], line.text[value.end() :]
        is_a_name = _READS_A_VARIABLE.search(before) or re.match(r"""["'\]]*\s*=(?!=)""", after)
        is_quoted = (before.count('"') + before.count("'") + before.count("`")) % 2
        name = "" if is_a_name else _key_meant_by(value[0], before, keys, is_text=bool(is_quoted) or not is_code)
        return value[0] if not name else keys[name] if is_quoted or not is_code else f'"{keys[name]}"'

    return Line(line.number, _VALUE.sub(fill, line.text))


def _key_meant_by(value: str, before: str, keys: Mapping[str, str], *, is_text: bool) -> str:
    """Returns nothing in doubt, since a key must not go where the page means another service's."""
    variable = found[1] if (found := _ASSIGNED_TO.search(before)) else ""
    is_a_placeholder = value.startswith("<") or bool(placeholder_in_text(f'"{value}"'))
    if variable in keys and (is_text or is_a_placeholder):
        return variable  # Even a sample value would take the real one's place.
    words = _words_of(value)
    is_a_key = _KINDS & (words | _words_of(" ".join(re.findall(r"\w+", before)[-1:])))
    is_anothers = names_a_credential(variable) and not _words_of(variable) <= _ANY_KEYS_WORDS
    if not (is_a_placeholder and is_a_key) or is_anothers:
        return ""
    telling = {word for word in (words | is_a_key) - _ANY_KEYS_WORDS if word.strip("x")}
    fitting = [name for name in keys if telling <= _words_of(name)]
    fitting = [name for name in fitting if len(fitting) == 1 or is_a_key <= _words_of(name)]
    return fitting[0] if len(fitting) == 1 else ""


def _words_of(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}

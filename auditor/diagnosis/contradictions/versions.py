"""Versions as pages and package metadata state them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from auditor.diagnosis.contradictions.statements import Statement, sentences
from auditor.docs.parsing.inline import without_links
from auditor.ecosystems.protocol import Ecosystem
from auditor.page import Page

_NUMBER = r"v?(?P<number>\d+(?:\.\d+){0,2})(?:\.x)?(?!\.?\w)"
_OR_LATER = r"(?P<later> ?\+| (?:\(?or|and|&) (?:later|newer|higher|above|greater|up))?"
_REQUIRES = r"\b(requir\w+|prerequisites?|needs?|support\w*|compatible with|(works?|runs?) (on|with)|at least|you have)"
# Conditions, tables, and what a tool can process as against what it runs on.
_QUALIFIED = re.compile(r"\b(if|when|for|only|also|optional\w*|some|tested|syntax|code|target\w*)\b|\|", re.I)
_OF_A_RELEASE = re.compile(r"\W*[\w.-]+ v?\d+\.[\dx]")
"""As in "Acme 2.0 supports…", which says nothing of the latest."""


class Stated(NamedTuple):
    number: str
    where: Statement


def is_below(one: str, other: str) -> bool:
    """At the precision that both have: 18 is not below 18.17."""
    pairs = zip(_parts(one), _parts(other), strict=False)
    return next((ours < theirs for ours, theirs in pairs if ours != theirs), False)


def lowest_allowed(requirement: str) -> str:
    """Of `Requires-Python` or an npm range; nothing where it has no lower bound."""
    bounds = [re.search(r"(?:^|>=?|~=?|\^|==)\s*v?(\d+(?:\.\d+)*)", part.strip()) for part in requirement.split("||")]
    return min((bound[1] if bound else "" for bound in bounds), key=_parts)


def runtime_floors(page: Page, ecosystem: Ecosystem, *, also_bare: bool = False) -> list[Stated]:
    """With `also_bare`, a range that stands alone counts although nothing calls it a requirement."""
    return list(_floors(page, ecosystem.runtime_pattern, also_bare=also_bare))


def package_floors(page: Page, name: str) -> list[Stated]:
    return [floor for floor in _floors(page, re.escape(name)) if "." in floor.number]


def latest_versions(page: Page, name: str) -> Iterator[Stated]:
    latest = rf"\b(?:latest|current) (?:stable )?(?:version|release)(?: of {re.escape(name)})?(?: is|:) {_NUMBER}"
    for sentence in sentences(page):
        if (found := re.search(latest, _plain(sentence), re.I)) and "." in found["number"]:
            yield Stated(found["number"], sentence.around(found["number"]))


def _floors(page: Page, subject: str, *, also_bare: bool = False) -> Iterator[Stated]:
    stated = re.compile(rf"(?<![\w/-]){subject} ?(?:versions? )?\(?(?P<sign>>=|≥)? ?{_NUMBER}{_OR_LATER}", re.I)
    for sentence in sentences(page):
        text = _plain(sentence)
        if (
            (found := stated.search(text))
            and not _QUALIFIED.search(text)
            and not _OF_A_RELEASE.match(text[: found.start()])
        ):
            is_list_item = len(text.split()) <= len(found[0].split()) + 2
            context = sentence.heading + " " + text if is_list_item else text
            is_bare = also_bare and not any(map(str.isalnum, text.replace(found[0], "")))
            is_range = (found["sign"] or found["later"]) and (is_bare or re.search(_REQUIRES, context, re.I))
            if is_range or re.search(rf"{_REQUIRES}:? $", text[: found.start()], re.I):
                yield Stated(found["number"], sentence.around(found["number"]))


def _plain(sentence: Statement) -> str:
    return " ".join(re.sub(r"[`*\\]", "", without_links(sentence.text)).split())


def _parts(number: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", number)]

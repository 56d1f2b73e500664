"""What a page asserts about today's product, sentence by sentence. Whatever is hedged or in the past is left out."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from auditor.docs.parsing.inline import masked, without_links
from auditor.ecosystems import ECOSYSTEMS
from auditor.page import Code, Heading, Page, Prose
from auditor.reasons import Reason
from auditor.scorecard import DefectKind, Finding
from auditor.steps import Attempt

_OTHER_VERSIONS = re.compile(r"\b(change|history|releas|what.s new|news|roadmap|todo|migrat|upgrad|deprecat)", re.I)
_OTHER_SUBJECT = re.compile(
    r"\bv\d|\d\.[\dx]|legacy|contribut|develop|troubleshoot|compar|differen|alternativ|\bvs\b|plugin|extension", re.I
)
_OTHER_TIME = r"""remov\w+|renamed|deprecat\w+|replace[ds]|replacement|dropped|formerly|previous\w*|earlier|older|old
    |legacy|prior|until|before|was|were|used\ to|no\ longer|last|planned|upcoming|future|soon|yet|unreleased|nightly
    |beta|experimental|(main|master|dev\w*)\ branch|migrat\w+|v\d[\d.x]*"""
_NOT_ASSERTED = r"""no|not|never|\w+n['’]t|cannot|instead|unlike|rather|would|could|imagine|suppose|hypothetical\w*|typo
    |wrong|misspel\w+|unknown|fails?|plugins?|extensions?|extras?|add-?ons?|your\ own|custom|enterprise"""
_HEDGE = re.compile(rf"\b({_OTHER_TIME}|{_NOT_ASSERTED})\b", re.I | re.X)
_RUNTIME_VERSION = re.compile(rf"\b({'|'.join(each.runtime_pattern for each in ECOSYSTEMS)})\W{{1,6}}v", re.I)
_SENTENCE = re.compile(r"\S.*?(?:(?<!e\.g)(?<!i\.e)[.!?](?=\s)|(?=\n\s*\|)|\Z)", re.S)


class Statement(NamedTuple):
    page: str
    line: int
    text: str
    heading: str = ""
    language: str = "prose"

    def at(self, offset: int) -> "Statement":
        """The one line that holds this offset of the text."""
        index = self.text.count("\n", 0, offset)
        return self._replace(line=self.line + index, text=self.text.split("\n")[index].strip())

    def around(self, word: str) -> "Statement":
        return self.at(max(0, self.text.find(word)))

    def finding(self, kind: DefectKind, events: Sequence[int], **words: str) -> Finding:
        place = {"page": self.page, "line": self.line, "end_line": self.line, "quote": self.text}
        return Finding.model_validate({"kind": kind, "blame": "docs", "events": events, **place, **words})


def sentences(page: Page) -> Iterator[Statement]:
    for heading, block in _current_blocks(page):
        for found in _SENTENCE.finditer(masked(block.text)) if isinstance(block, Prose) else ():
            text = block.text[found.start() : found.end()]
            if not _is_hedged(text):
                yield Statement(page.url, block.line + block.text.count("\n", 0, found.start()), text, heading)


def skipped_code(page: Page, attempts: Sequence[Attempt]) -> Iterator[Statement]:
    """What the replay could not try. An author's own mark to skip a block holds here too."""
    skipped: dict[int, list[Statement]] = {}
    for step in (attempt.step for attempt in attempts if attempt.outcome == "skipped"):
        is_intact = step.lines == tuple(range(step.line, step.end_line + 1))
        is_spared = step.kind in ("words", "visit") or (step.skip and step.skip.reason is Reason.OWNER_SKIP)
        if is_intact and not is_spared:
            skipped.setdefault(step.block, []).append(Statement(step.page, step.line, step.text, "", step.language))
    lead_in = ""
    for _, block in _current_blocks(page):
        if isinstance(block, Prose):
            lead_in = block.text
        elif not _is_hedged(" ".join([lead_in, block.title, *re.findall(r"(?:^|\s)(?:#|//) .*", block.text)])):
            yield from skipped.pop(block.line, [])


def _current_blocks(page: Page) -> Iterator[tuple[str, Prose | Code]]:
    title = next((block for block in page.blocks if isinstance(block, Heading)), None)
    headings: list[Heading] = []
    for block in page.blocks:
        if isinstance(block, Heading):
            headings = [*(outer for outer in headings if outer.level < block.level), block]
        # The title says what the product is, and that may well be a plugin, or version 2.
        is_off_subject = any(_OTHER_SUBJECT.search(heading.text) for heading in headings if heading is not title)
        is_current = not any(_OTHER_VERSIONS.search(heading.text) for heading in headings)
        if is_current and not is_off_subject and isinstance(block, Prose | Code):
            yield (headings[-1].text if headings else ""), block


def _is_hedged(text: str) -> bool:
    # In "Node v18", the number is no version of the product.
    return bool(_HEDGE.search(_RUNTIME_VERSION.sub("", masked(without_links(text)))))

"""Helpers for inline Markdown, which is the form that prose takes in every format."""

import re
from collections.abc import Callable

# Every repeat is bounded, so that a paragraph of unmatched marks still takes linear time.
CODE_SPAN = re.compile(r"(?<!`)(`{1,8})(?!`).{1,1000}?(?<!`)\1(?!`)", re.DOTALL)
LINK_TEXT = r"(?P<text>(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,300}+)"
_DESTINATION = r"(?:<(?P<spaced>[^<>\n]{1,2000})>|(?P<url>(?:[^\s()]|\([^\s()]{0,200}\)){0,2000}+))"
_LINK_TITLE = r"""(?:\s+(?:"[^"]{0,300}"|'[^']{0,300}'))?"""
LINK = re.compile(rf"(?P<image>!?)\[{LINK_TEXT}\]\({_DESTINATION}{_LINK_TITLE}\)")
BARE_URL = re.compile(r"https?://[^\s<>\[\]()`\"']*[^\s<>\[\]()`\"'.,;:!?*_]")


def masked(text: str) -> str:
    """Replaces code spans with backticks of the same length, so that their contents are not taken for markup."""
    return CODE_SPAN.sub(lambda span: "`" * len(span[0]), text)


def replace_markup(pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str], text: str) -> str:
    """Like `re.sub`, but it leaves code spans alone and keeps the count of lines."""
    mask = masked(text)

    def replace(match: re.Match[str]) -> str:
        if mask[match.start()] == "`":
            return match[0]
        new = replacement(match)
        return new + "\n" * (match[0].count("\n") - new.count("\n"))

    return pattern.sub(replace, text)


def code_span(text: str) -> str:
    ticks = "`" * (longest_backtick_run(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def link_to(url: str, text: str) -> str:
    return f"[{text}](<{url}>)" if re.search(r"[\s()]", url) else f"[{text}]({url})"


def without_links(text: str) -> str:
    return replace_markup(LINK, lambda link: "" if link["image"] else without_links(link["text"]), text)

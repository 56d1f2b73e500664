"""Finds the real names that a wrong one is close to."""

from collections.abc import Iterable
from difflib import SequenceMatcher

_ALIKE = 0.7
_SAME_LETTERS = 0.9
_MIN_PART_LENGTH = 3
_MAX_MATCHES = 2
_MARK = "name: "


def close_matches(word: str, real: Iterable[str], cutoff: float = _ALIKE) -> list[str]:
    public = {name for name in real if name != word and (word[:1] == "_" or name[:1] != "_")}
    ranked = sorted((-_likeness(word, name), name) for name in public)
    return [name for unlikeness, name in ranked if -unlikeness >= cutoff][:_MAX_MATCHES]


def marked_names(answer: str) -> list[str]:
    """Reads a probe's answer. Imports may print, so each name is marked. It goes into a page, so it is one word."""
    names = (line.removeprefix(_MARK) for line in answer.splitlines() if line.startswith(_MARK))
    return [name for name in names if name and all(letter.isalnum() or letter in "_$.<[]-@/:" for letter in name)]


def _likeness(word: str, name: str) -> float:
    ours, theirs = ("".join(filter(str.isalnum, text)).lower() for text in (word, name))
    ratio = SequenceMatcher(None, ours, theirs).ratio()
    shorter, longer = sorted([ours, theirs], key=len)
    is_part = len(shorter) >= _MIN_PART_LENGTH and (longer.startswith(shorter) or longer.endswith(shorter))
    if sorted(ours) == sorted(theirs):
        return max(ratio, _SAME_LETTERS)
    return max(ratio, _ALIKE + ratio / 100) if is_part else ratio

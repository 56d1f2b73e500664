"""A draft as a patch. It passes through the journey, so it must hold nothing that the journey would blank."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import urlsplit

from auditor.repair.documents import Documents
from auditor.repair.edits import Draft

Scrub = Callable[[str], str]

_CONTEXT = 3


def as_patch(draft: Draft, documents: Documents, scrub: Scrub) -> str:
    parts = []
    for name in sorted(draft.changed):
        page, (old, new) = documents.page(name), documents.files(name, draft)
        if page and page.format == "html":
            note = f"{name} is HTML. These are its code blocks as they read: make the change in the page's source.\n"
            parts.append(note + _diff(name, old, new, str))
        elif page and not page.local:
            note = f"Made against the text served at {name}. Apply it with `patch SOURCE_FILE fix.patch`.\n"
            parts.append(note + _diff(urlsplit(name).path.strip("/") or "index", old, new, str))
        else:
            as_read = documents.untouched.text(name), draft.text(name)
            parts.append(_diff(name, old, new, scrub) or _manual_edit(name, *as_read, _line_numbers(old, new), scrub))
    return "".join(parts)


def changed_lines(old: str, new: str) -> str:
    before, after = (text.removeprefix("\ufeff").splitlines() for text in (old, new))
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return "\n".join(f"{line[0]} {line[1:]}".rstrip() for line in lines if not line.startswith("@@"))


def _diff(name: str, old: str, new: str, scrub: Scrub) -> str:
    """Nothing, if Git could not place a change without being shown a line that has a key."""
    before, after = _lines(old), _lines(new)
    hidden = {at for at, line in enumerate(_lines(scrub(old))) if before[at : at + 1] != [line]}
    # A tab tells `patch` where a name with spaces ends.
    tab = "\t" * (" " in name)
    text = f"{_git_header(name)}--- {_quoted(f'a/{name}')}{tab}\n+++ {_quoted(f'b/{name}')}{tab}\n"
    for start, end, new_start, new_end in _spans(before, after, hidden):
        body = list(_marked(before[start:end], after[new_start:new_end]))
        # Git takes a hunk that ends in a change to stand at the end of the file.
        if hidden.intersection(range(start, end)) or (end < len(before) and not body[-1].startswith(" ")):
            return ""
        text += f"@@ -{start + 1},{end - start} +{new_start + 1},{new_end - new_start} @@\n"
        text += "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in body)
    return text if scrub(text) == text else ""


def _spans(before: Sequence[str], after: Sequence[str], hidden: set[int]) -> list[tuple[int, int, int, int]]:
    """Each change with its context, which stops short of hidden lines. Those that meet are joined."""
    spans: list[tuple[int, int, int, int]] = []
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            continue
        above = next(n for n in range(_CONTEXT + 1) if n in (_CONTEXT, start) or start - n - 1 in hidden)
        below = next(n for n in range(_CONTEXT + 1) if n in (_CONTEXT, len(before) - end) or end + n in hidden)
        start, new_start = start - above, new_start - above
        if spans and start <= spans[-1][1]:
            start, _, new_start, _ = spans.pop()
        spans.append((start, end + below, new_start, new_end + below))
    return spans


def _marked(before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        yield from ((" " if tag == "equal" else "-") + line for line in before[start:end])
        yield from ("+" + line for line in after[new_start:new_end] if tag != "equal")


def _line_numbers(old: str, new: str) -> str:
    matcher = difflib.SequenceMatcher(None, _lines(old), _lines(new))
    return ", ".join(str(start + 1) for tag, start, *_ in matcher.get_opcodes() if tag != "equal")


def _manual_edit(name: str, old: str, new: str, numbers: str, scrub: Scrub) -> str:
    """Git cannot place this change without the key, so it is told in comments, which `git apply` passes over."""
    note = f"# A key stands on or under a changed line of {name}. Make this change by hand, at line {numbers}:\n"
    return note + "".join(f"#  {line}\n" for line in changed_lines(scrub(old), scrub(new)).split("\n"))


def _git_header(name: str) -> str:
    return f"diff --git {_quoted(f'a/{name}')} {_quoted(f'b/{name}')}\n"


def _quoted(path: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda character: f"\\{ord(character[0]):03o}", path)
    return path if escaped == path else f'"{escaped}"'


def _lines(text: str) -> list[str]:
    """As Git counts them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)

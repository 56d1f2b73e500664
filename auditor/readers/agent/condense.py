"""Shortens a command's output for the model, since whatever it is shown is paid for again on every later turn.

Progress lines are dropped and errors are kept. The journey keeps the original output.
"""

import itertools
import re
from collections.abc import Callable

from auditor.text import count, printable

_ROOM_ON_SUCCESS = 4000
_ROOM_ON_FAILURE = 12_000
_ROOM_FOR_ERRORS = 8000
"""The characters allowed for errors, in addition to the head and the tail."""
_MAX_LINE_LENGTH = 2000
_MIN_LINES_TO_DROP = 4
"""A line or two that look like an installer's may be the very output that the docs promise."""
_LINES_BEFORE_ERROR, _LINES_AFTER_ERROR = 2, 3

_PROGRESS = re.compile(
    r"""\s*(?:
      # pip
        Collecting\ [\w.\[\],-]+(?:[<>=!~@(\ ].*)?$
      | (?:Downloading|Using\ cached|Processing)\ \S+(?:\.whl|\.metadata|\.tar\.gz|\.zip)\b
      | Requirement\ already\ satisfied:\ .*\(from\ |Obtaining\ dependency\ information\ for
      | (?:Installing|Getting|Preparing|Building|Checking)\ .*(?::\ started|\.\.\.\ done|status\ 'done')$
      | (?:Installing|Building\ wheels\ for)\ collected\ packages:|Created\ wheel\ for|Stored\ in\ directory:
      | Looking\ in\ indexes:|\[notice\]\ |Attempting\ uninstall:|Found\ existing\ installation:|Uninstalling\ \S+:$
      # setuptools
      | (?:copying|creating|adding|writing|reading)\ .*(?:build/|\.egg-info|\.dist-info)
      # npm, pnpm, cargo and go
      | npm\ (?:notice|http|timing|sill|verb)|Progress:\ resolved\ \d
      | (?:Compiling|Downloaded|Checking)\ [\w-]+\ v\d|go:\ downloading
      # apt
      | (?:Get|Hit):\d+\ |(?:Selecting\ previously|Preparing\ to\ unpack|Processing\ triggers)
      | (?:Unpacking|Setting\ up)\ \S+\ \(\d
      # git, and bars
      | (?:remote:\ )?(?:\w+\ (?:objects|deltas)|Updating\ files):\ +\d
      | [━╸╺]{10,}\ +[\d.]+/[\d.]+|[^|]{0,80}\d%\|
    )""",
    re.VERBOSE,
)
_TROUBLE = re.compile(
    r"error|exception|traceback|fatal|fail|panic|denied|refused|cannot|can't|could not|unable|not found|no such"
    r"|invalid|missing|conflict|deprecat|warn|\bERR\b",
    re.IGNORECASE,
)
# As a word of its own, unlike in `exceptiongroup`, `http-errors` or `errors.py`.
_TROUBLE_IN_PROGRESS = re.compile(r"(?<![\w/.-])(?:error|failed|fatal)(?![\w/-]|\.\w)", re.IGNORECASE)
_LIBRARY_FRAMES = re.compile(r"""(^  File "[^"\n]*-packages/.*\n(?:    .*\n){0,4}){4,}""", re.MULTILINE)


def condense(output: str, *, failed: bool, hide: Callable[[str], str]) -> str:
    # Hide secrets after removing colour codes, which can split one, and before cutting, which can too.
    text = hide("\n".join(map(_as_left_on_screen, output.split("\n"))))
    lines = _LIBRARY_FRAMES.sub(_innermost_frame, text).strip("\n").split("\n")
    lines = [_clipped(line) for line in _without_repeats(_without_progress(lines, failed))]
    return "\n".join(_fitted(lines, _ROOM_ON_FAILURE if failed else _ROOM_ON_SUCCESS)).rstrip()


def _innermost_frame(frames: re.Match[str]) -> str:
    """Replaces a run of library frames with their count and the last of them, which is where the error was raised."""
    return f"  [{count(frames[0].count('  File ') - 1, 'library frame')} left out]\n{frames[1]}"


def _as_left_on_screen(line: str) -> str:
    """Returns a line as a terminal would leave it. Of the text that was overwritten, only errors are kept."""
    *overwritten, last = [frame for frame in printable(line).split("\n") if frame.strip()] or [""]
    return "\n".join([*dict.fromkeys(filter(_TROUBLE.search, overwritten)), last])


def _without_progress(lines: list[str], failed: bool) -> list[str]:
    progress = {number for number, line in enumerate(lines) if _is_progress(line)}
    if len(progress) < _MIN_LINES_TO_DROP:
        return lines
    if failed:  # The package that an installer was last working on is the one that its error is about.
        collecting = [number for number in progress if lines[number].startswith("Collecting")]
        progress -= {max(progress), max(collecting, default=-1)}
    kept = [line for number, line in enumerate(lines) if number not in progress]
    return [f"[{count(len(progress), 'line')} of progress left out]", *kept]


def _is_progress(line: str) -> bool:
    return len(line) <= _MAX_LINE_LENGTH and bool(_PROGRESS.match(line)) and not _TROUBLE_IN_PROGRESS.search(line)


def _without_repeats(lines: list[str]) -> list[str]:
    kept = []
    for line, run in itertools.groupby(lines):
        times = len(list(run))
        kept += [line] * times if times < _MIN_LINES_TO_DROP else [line, f"[that line {times:,} times in all]"]
    return kept


def _clipped(line: str) -> str:
    if len(line) <= _MAX_LINE_LENGTH:
        return line
    third = _MAX_LINE_LENGTH // 3
    middle = line[third:-third]
    trouble = _TROUBLE.search(middle)
    excerpt = f" {middle[max(trouble.start() - 50, 0) :][:third]} […]" if trouble else ""
    return f"{line[:third]} [… of {len(line):,} characters]{excerpt} {line[-third:]}"


def _fitted(lines: list[str], room: int) -> list[str]:
    """Fits lines into `room` characters by keeping the head, the tail, and errors with their neighbours."""
    if sum(len(line) + 1 for line in lines) <= room:
        return lines
    numbers = list(range(len(lines)))
    kept = {*_as_many_as_fit(lines, numbers, room // 3), *_as_many_as_fit(lines, numbers[::-1], room * 2 // 3)}
    errors = _distinct_trouble(lines, [number for number in numbers if number not in kept])
    around = [
        n for error in errors for n in numbers[max(error - _LINES_BEFORE_ERROR, 0) : error + _LINES_AFTER_ERROR + 1]
    ]
    kept.update(_as_many_as_fit(lines, list(dict.fromkeys(errors + around)), _ROOM_FOR_ERRORS))
    fitted = []
    for is_kept, run in itertools.groupby(numbers, kept.__contains__):
        stretch = [lines[number] for number in run]
        fitted += stretch if is_kept else [f"[{count(len(stretch), 'line')} left out]"]
    return fitted


def _distinct_trouble(lines: list[str], numbers: list[int]) -> list[int]:
    """Returns the first line number of each distinct message, warnings last so that they cannot crowd out an error."""
    first = {lines[number]: number for number in reversed(numbers) if _TROUBLE.search(lines[number])}
    return sorted(first.values(), key=lambda number: ("warn" in lines[number].lower(), number))


def _as_many_as_fit(lines: list[str], numbers: list[int], room: int) -> list[int]:
    sizes = itertools.accumulate(len(lines[number]) + 1 for number in numbers)
    return [number for number, size in zip(numbers, sizes, strict=True) if size <= room]

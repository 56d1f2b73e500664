"""Reads a failed run's output: which lines tell, and whether the page said that it would fail."""

import re
from itertools import pairwise

WANTS_INPUT = re.compile(r"^EOFError|Aborted[!.]|not a (tty|terminal)|Inappropriate ioctl", re.M | re.I)
UNKNOWN_PROGRAM = re.compile(r"(?P<name>[\w.+-]+): command not found")
UNDEFINED_NAME = re.compile(r"(?:NameError: name '|ReferenceError: )(?P<name>[\w$]+)'? is not defined")
WRONG_NAME = re.compile(
    r"""(?:No\ module\ named | cannot\ import\ name | Cannot\ find\ (?:module|package) | an\ export\ named
          | module\ '\S+'\ has\ no\ attribute) \ '(?P<quoted>[^']+)'
        | (?P<called>[\w$]+)\ is\ not\ a\ (?:function|constructor)""",
    re.X,
)
"""No value of the reader's would cure these, and a page that means to show one names it."""

_TRACEBACK = "Traceback (most recent call last)"
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_EXCEPTION = re.compile(r"^(?:E {2,})?(?:\w+\.)*(?P<name>\w*(?:Error|Exception))\b(?: \[\w+\])?(?::|$)", re.M)
_COMPLAINT = re.compile(
    r"\b(error|fatal|not found|no such|no module|unknown|unrecognized|invalid|cannot)\b|ERR!|Error\b|curl: \(", re.I
)
_NOISE = re.compile(
    r"^npm (warn|notice)|^WARNING|complete log of this run|_logs/|^\[notice\]|^\s+at |^Node\.js v", re.I
)
_ACCESS_LOG = re.compile(r'HTTP/1\.\d" \d{3}')
_SHOWS_FAILURE = re.compile(
    r"Traceback|(Error|Exception)\b|\b(error|failed|failures?|invalid|aborted|usage)\b|[✖✕✗]", re.I
)
_NOTHING_FAILED = re.compile(r"\b(0|no|without) (fail|error)\w*|\b(fail|error)\w*\W{1,3}(0|null|none|false)\b", re.I)
# No page sets out to show these, unless it names them.
_NEVER_INTENDED = {"ImportError", "ModuleNotFoundError", "NameError", "AttributeError", "SyntaxError"}
_MOST_LINES = 4
_LONGEST_LINE = 400


def plain(output: str) -> str:
    return _ESCAPE.sub("", output)


def has_traceback(output: str) -> bool:
    return _TRACEBACK in output or bool(_EXCEPTION.search(output) and re.search(r"^\s+at .*:\d+", output, re.M))


def logs_an_error(log: str) -> bool:
    return has_traceback(log) or bool(re.search(r"\w\.\w+Error\b|\b[A-Z]\w+Error: ", log))


def complains(output: str) -> bool:
    return any(_COMPLAINT.search(line) and not _NOISE.search(line) for line in output.splitlines())


def is_never_intended(error: str) -> bool:
    return bool(WRONG_NAME.search(error) or UNDEFINED_NAME.search(error)) or error.partition(":")[0] in _NEVER_INTENDED


def telling_lines(output: str) -> str:
    lines = [line.strip("│ ")[:_LONGEST_LINE] for line in _last_exception(output) or _complaints(output)]
    return "\n".join([line for line in lines if line and not _ACCESS_LOG.search(line)][:_MOST_LINES])


def is_documented(output: str, *, shown: str, warning: str) -> bool:
    error = telling_lines(output)
    raised = re.match(r"(?:\w+\.)*([A-Z]\w+)(?::|$)", error)
    if raised and raised[1] != "Error" and raised[1] in shown + warning:
        return True
    if (raised and raised[1] in _NEVER_INTENDED) or "command not found" in error:
        return False
    # Linters and test runners exit non-zero while printing just what the page shows.
    as_shown = not raised and _has_most_words_of(shown, output)
    return as_shown or bool(_SHOWS_FAILURE.search(_NOTHING_FAILED.sub("", shown)))


def _has_most_words_of(shown: str, output: str) -> bool:
    words, printed = re.findall(r"[A-Za-z]+", shown), set(re.findall(r"[A-Za-z]+", output))
    return len(words) > 3 and sum(word in printed for word in words) > 0.8 * len(words)


def _last_exception(output: str) -> list[str]:
    if _TRACEBACK in output and "pip" not in output.rpartition("\n")[2]:
        lines = output.rpartition(_TRACEBACK)[2].split("\n")[1:]
        start = next((at for at, line in enumerate(lines) if re.match(r"[A-Za-z_][\w.]*(:|$)", line)), None)
        if start is not None:
            return "\n".join(lines[start:]).partition("\n\n")[0].split("\n")
    thrown = _EXCEPTION.search(output)
    if thrown and (thrown["name"] != "Error" or has_traceback(output)):
        return [output[thrown.start() :].partition("\n")[0].removeprefix("E ")]
    return []


def _complaints(output: str) -> list[str]:
    lines = [line for line in output.splitlines() if re.search(r"\w", line) and not _NOISE.search(line)]
    # A boxed error has its text on the line after the word.
    boxed = [line for above, line in pairwise(lines) if "─ Error" in above]
    return boxed or list(dict.fromkeys(filter(_COMPLAINT.search, lines))) or lines[-_MOST_LINES:]

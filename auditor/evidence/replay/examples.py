"""What is wrong with an example that loaded, and then failed or printed something else."""

import difflib
import re
from collections import Counter

from auditor.evidence.replay.case import Case, Cause, defect, open_question
from auditor.evidence.replay.imports import did_you_mean
from auditor.readers.literal.python_source import parse
from auditor.readers.literal.reading.snippet import warnings_in_comments
from auditor.readers.literal.running.errors import UNDEFINED_NAME
from auditor.reasons import Reason

_MISSING_FILE = (
    r"(?:No such file or directory|ENOENT|can't open file|[Ff]ile.*(?:not found|does not exist)|TemplateNotFound)"
    r"|FileNotFoundError|unable to open database file"
)
_REPOSITORY_FOLDER = re.compile(r"(^|/)(tests?|examples?|samples?|fixtures|datasets?|demos?|testdata)/")
_SLIP_IN_SYNTAX = r"was never closed|(?<!f-string: )unmatched '|does not match opening|expected ':'|unterminated string"
_PASTED_CHARACTER = r"invalid .*character.*U\+(?P<code>00A0|201[89CD])"
"""A no-break space or a curly quote, from a word processor."""
_OBJECT_KEY = re.compile(r"""["']?[\w$-]+["']?: """)
_SHARED_STATE = (
    r"already (defined|registered|exists|running|in use)|EADDRINUSE|event loop"
    r"|source code|__main__|__file__|[Pp]ickle"
)
_UNKNOWN_KEYWORD = r"([\w.]+)\(\) got an unexpected keyword argument '(\w+)'"
_UNKNOWN_MEMBER = r"AttributeError: (?:module |type object )?'(?!NoneType)([\w.]+)'.* no attribute '(\w+)'"
_NOT_CALLABLE = r"TypeError: (?:\S*\.)?([\w$]+) is not a (function|constructor)"
_PLAIN_VALUE = r"'(str|bytes|int|float|dict|list|tuple|function|datetime[\w.]*)'( object)? has no"
_FROM_THE_SYSTEM = r"\[Errno |^(OSError|TimeoutError|LookupError|ssl\.|subprocess\.)|^Error: E[A-Z]+\b"
_MOST_SLIPS = 2
_EXCEPTION = r"^(?:\w+\.)*(?P<name>[A-Z]\w+)(?: \[\w+\])?(?::|$)|\.(?P<logged>\w+Error)\)"


def wrong_output(case: Case) -> Cause | None:
    if case.failure.symptom != "wrong_output":
        return None
    summary = "The output that the page shows is not what the example prints."
    suggestion = "Show the real output, or change the example to give what is shown."
    if case.failure.unlike:
        because = "The two are so unlike that the page may show something else there."
        return open_question("wrong_output", summary, suggestion, because=because)
    return defect("wrong_output", summary, suggestion)


def undefined_name(case: Case) -> Cause | None:
    undefined = case.error_says(UNDEFINED_NAME.pattern)
    if not undefined or case.failure.raised_in:
        return None
    name, correction = undefined[1], case.failure.correction
    summary = f"The example uses `{name}` without defining or importing it."
    suggestion = f"Add `{correction}`." if " " in correction else f"Write `{correction}`."
    if not correction:
        because = "It may stand for something of the reader's."
        suggestion = f"Define `{name}`, or say what it stands for."
        untested = None if _is_misspelt(name, case) else Reason.READERS_OWN
        return open_question("broken_example", summary, suggestion, because=because, untested=untested)
    if not case.failure.in_whole_example and _takes_imports_as_read(case) and not _never_imports_its_product(case):
        because = "The block shows no imports, and the page may take them as read."
        return open_question(
            "broken_example", summary, suggestion, because=because, untested=Reason.READERS_OWN
        )._replace(group=because)
    if re.search(rf"\bimport\b.*\b{name}\b", case.replay.source) and not case.in_first_example:
        return open_question(
            "broken_example",
            summary,
            suggestion,
            because="The page shows that import elsewhere.",
            untested=Reason.READERS_OWN,
        )
    return defect("broken_example", summary, suggestion)


def missing_file(case: Case) -> Cause | None:
    if not case.error_says(_MISSING_FILE):
        return None
    named = re.search(r"""['"]([^'"\n]+)['"]""", case.failure.error)
    path = named[1].removeprefix("/workspace/repo/") if named else ""
    summary = f"This step needs {f'`{path}`' if path else 'a file'}, which the page never creates."
    suggestion = "Add a step that creates or downloads it, or say that readers must bring their own."
    # A bare name such as `data.csv` is understood to be the reader's. A path into the authors' checkout is not.
    from_checkout = _REPOSITORY_FOLDER.search(path) and not path.startswith(("/", "~")) and path in case.failure.quote
    explained = (
        case.prose_mentions(path) or case.replay.has_repository or re.search(r"\bclon(e|ing)\b", case.replay.source)
    )
    if from_checkout and not explained and case.in_first_example:
        return defect("missing_prerequisite", summary, suggestion)
    if re.search(r"site-packages/|node_modules/", path):
        return open_question("broken_example", summary, "Ship it with the package.", because="It may be made later.")
    because = "It may stand for a file of the reader's."
    return open_question("missing_prerequisite", summary, suggestion, because=because, untested=Reason.READERS_OWN)


def bad_syntax(case: Case) -> Cause | None:
    if not case.error_says(r"^(SyntaxError|IndentationError|TabError)"):
        return None
    summary = "The example is not valid code."
    if case.error_says("Missing parentheses in call") and not re.search(r"Python 2", case.replay.prose, re.I):
        return defect(
            "broken_example",
            "The example is written for Python 2.",
            "Update it for Python 3, or say that it needs Python 2.",
        )
    is_meant_to_run = case.failure.in_whole_example or _lacks_only_a_bracket(case)
    if is_meant_to_run and not case.failure.raised_in and _is_slip_in_syntax(case):
        return defect("broken_example", summary, "Correct the syntax at this line.")
    because = "It may be pseudo-code, have output mixed in, or be for another version of the language."
    suggestion = "Correct it, or mark the block to be skipped."
    untested = Reason.OUR_GUESS if case.failing_example.scratch else None
    return open_question("broken_example", summary, suggestion, because=because, untested=untested)


def side_effect_of_replay(case: Case) -> Cause | None:
    takes_input = re.search(r"\b(argv|stdin|environ|getenv|process\.env)\b", case.failure.quote)
    lacks_a_method = case.error_says(r"argv\.\w+ is not a function|'list' object has no attribute")
    if case.error_says(_SHARED_STATE) or (takes_input and not lacks_a_method):
        because = "It may come from how we ran it: after the page's other examples, with no arguments and no input."
        untested = Reason.READERS_OWN if takes_input else Reason.OUR_GUESS
        return open_question(
            "broken_example", "This example fails.", "Try it by itself.", because=because, untested=untested
        )
    return None


def changed_api(case: Case) -> Cause | None:
    if keyword := case.error_says(_UNKNOWN_KEYWORD):
        name, summary = keyword[2], f"`{keyword[1]}()` takes no argument called `{keyword[2]}`."
    elif member := case.error_says(_UNKNOWN_MEMBER):
        name, summary = member[2], f"`{member[1]}` has no `{member[2]}`."
    elif call := case.error_says(_NOT_CALLABLE):
        name, summary = call[1], f"`{call[1]}` is not a {call[2]} in the installed release."
    else:
        return None
    if not re.search(rf"\b{re.escape(name)}\b", case.failure.quote):
        if not case.failure.raised_in or not case.failure.in_whole_example:
            return None
        summary = f"`{case.failure.raised_in}` fails with the versions that get installed: {summary}"
        return defect("version_mismatch", summary, "Pin versions that work together, or release a fix.")
    suggestion = did_you_mean(case) or f"Use the name that the current release has in place of `{name}`."
    if case.error_says(_PLAIN_VALUE) and not (case.failure.in_whole_example or _makes_its_own_object(case, name)):
        return open_question(
            "broken_example",
            summary,
            suggestion,
            because="The fragment may mean another object by that name.",
            untested=Reason.OUR_GUESS,
        )
    # A function that is called by its own name, in an example with its own imports, is the one that the page means.
    direct = keyword and case.failure.in_whole_example and re.search(rf"(?<![\w.]){keyword[1]}\(", case.failure.quote)
    return defect("broken_example", summary, suggestion, decisive=bool(direct) and not _may_be_meant(case))


def other_exception(case: Case) -> Cause | None:
    raised = case.error_says(_EXCEPTION)
    if not raised or (case.instruction.kind == "command" and case.failure.quote == case.instruction.text):
        return None
    summary = f"The example fails with `{raised['name'] or raised['logged']}`."
    suggestion = "Correct the example, or add the step that it needs first."
    if case.error_says(_FROM_THE_SYSTEM):
        because = "The error comes from the operating system, and may be this machine's."
        return open_question("broken_example", summary, suggestion, because=because, untested=Reason.ENVIRONMENT)
    if case.instruction.shown or case.error_says(r"^TypeError: .*\(\) (missing|takes)"):
        return defect("broken_example", summary, suggestion)
    if not case.failure.in_whole_example:
        because = "The block is a fragment, and may only illustrate."
        return open_question("broken_example", summary, suggestion, because=because)
    if not case.in_first_example:
        because = "It is outside the first example, and may need data or settings of the reader's."
        return open_question("broken_example", summary, suggestion, because=because)
    return defect("broken_example", summary, suggestion)


def _is_misspelt(name: str, case: Case) -> bool:
    """True if the example defines a name that is nearly this one, and never uses it."""
    words = Counter(re.findall(r"[A-Za-z_$][\w$]*", case.failing_example.text))
    unused = [word.lower() for word, times in words.items() if times == 1 and word != name]
    return bool(difflib.get_close_matches(name.lower(), unused, cutoff=0.9))


def _makes_its_own_object(case: Case, member: str) -> bool:
    """The same block assigns the variable whose member is missing."""
    owner = re.search(rf"(?<![\w.])(\w+)\.{member}\b", case.failure.quote)
    steps = [*(attempt.instruction for attempt in case.earlier), case.instruction]
    block = "\n".join(step.text for step in steps if step.block == case.instruction.block)
    return bool(owner and re.search(rf"^{owner[1]} = ", block, re.M))


def _may_be_meant(case: Case) -> bool:
    return bool(case.instruction.warning or warnings_in_comments(case.instruction.text.split("\n")))


def _lacks_only_a_bracket(case: Case) -> bool:
    """A line at a session's prompt that is whole but for its last bracket. One that is abridged ends otherwise."""
    statement = case.failure.quote.strip()
    is_abridged = "..." in statement or statement.endswith((",", "(", "[", "{"))
    return not is_abridged and any(parse(statement + bracket) for bracket in ")]}")


def _is_slip_in_syntax(case: Case) -> bool:
    """As against pseudo-code, or another dialect."""
    if pasted := case.error_says(_PASTED_CHARACTER):
        return chr(int(pasted["code"], 16)) in case.replay.source
    if case.runtime == "python":
        return bool(case.error_says(_SLIP_IN_SYNTAX))
    program = case.failing_example.text
    lacks_comma = case.error_says("Unexpected (identifier|string)") and _OBJECT_KEY.match(case.failure.quote)
    return bool(lacks_comma or (case.error_says(r"missing \) after") and program.count("(") > program.count(")")))


def _never_imports_its_product(case: Case) -> bool:
    """A page that starts from the install owes its readers the import, once."""
    module = case.failure.correction.removeprefix("import ")
    by_page = (package for attempt in case.earlier for package in attempt.instruction.packages)
    shown = re.search(rf"\b(import|from) {re.escape(module)}\b", case.replay.source)
    return module.lower().replace("_", "-") in by_page and case.in_first_example and not shown


def _takes_imports_as_read(case: Case) -> bool:
    """A page that imports from a module, and forgets a name or two, has slipped. More than that is its style."""
    corrections = {attempt.failure.correction for attempt in case.replay.attempts if attempt.failure}
    forgotten = [correction for correction in corrections if " " in correction]
    from_module = case.failure.correction.partition(" import ")[0]
    shown_before = any(f"{from_module} import " in attempt.instruction.text for attempt in case.earlier)
    return len(forgotten) > _MOST_SLIPS or not shown_before

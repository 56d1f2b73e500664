"""The outcomes of a step, and the codes for why one was not tested, each with the sentence that is shown for it."""

from enum import StrEnum
from typing import Literal

from auditor.record import Record

Outcome = Literal["passed", "not_compared", "failed", "blocked", "not_tested", "not_applicable", "accepted"]


class Reason(StrEnum):
    ALTERNATIVE = "alternative"
    OTHER_TAB = "other_tab"
    FROM_SOURCE = "from_source"
    OTHER_SYSTEM = "other_system"
    CONTRIBUTORS = "contributors"
    OTHER_VERSION = "other_version"
    TROUBLESHOOTING = "troubleshooting"
    OWNER_SKIP = "owner_skip"
    COUNTER_EXAMPLE = "counter_example"
    MENTIONED = "mentioned"
    PROVIDED = "provided"
    EXCERPT = "excerpt"
    TOOL_PROVIDED = "tool_provided"
    SERVICE = "service"
    OPENS_A_PROGRAM = "opens_a_program"
    UNINSTALLS = "uninstalls"

    ASIDE = "aside"
    SYNOPSIS = "synopsis"
    PLACEHOLDER = "placeholder"
    FRAGMENT = "fragment"
    LANGUAGE = "language"
    NEEDS_BUILD = "needs_build"
    NEEDS_BROWSER = "needs_browser"
    NEEDS_TOOL = "needs_tool"
    NEEDS_INPUT = "needs_input"
    NEEDS_ARGUMENTS = "needs_arguments"
    NEEDS_STEP = "needs_step"
    SIGNS_IN = "signs_in"
    NEVER_ENDS = "never_ends"
    IN_WORDS = "in_words"
    NOT_INCLUDED = "not_included"
    NOT_WRITTEN = "not_written"
    BEHIND_ACCEPTED = "behind_accepted"
    NEVER_RUN = "never_run"
    OUT_OF_TIME = "out_of_time"
    TIMED_OUT = "timed_out"
    NOT_REACHED = "not_reached"
    NOT_REPLAYED = "not_replayed"
    READERS_OWN = "readers_own"
    MAY_BE_MEANT = "may_be_meant"
    OUR_GUESS = "our_guess"
    PASSED_OVER = "passed_over"
    UNCONFIRMED = "unconfirmed"
    OTHER = "other"

    ENVIRONMENT = "environment"

    VARIES = "varies"
    ABRIDGED = "abridged"
    NOT_PROMISED = "not_promised"
    OTHER_LAYOUT = "other_layout"


NOT_APPLICABLE = {
    Reason.ALTERNATIVE: "it is an alternative to the install at line {}",
    Reason.OTHER_TAB: 'it is an alternative to the "{}" tab',
    Reason.FROM_SOURCE: "it works from the source, as an alternative to the install at line {}",
    Reason.OTHER_SYSTEM: "it is for another {}",
    Reason.CONTRIBUTORS: "it is for contributors",
    Reason.OTHER_VERSION: "it describes other versions",
    Reason.TROUBLESHOOTING: "it is about something going wrong",
    Reason.OWNER_SKIP: "{} says to skip it",
    Reason.COUNTER_EXAMPLE: "it shows what not to do",
    Reason.EXCERPT: "it repeats a part of the example at line {}",
    Reason.MENTIONED: "a sentence only mentions it",
    Reason.PROVIDED: "the audit's set-up has installed it, in the version to test",
    Reason.TOOL_PROVIDED: "it gets a tool that the sandbox provides",
    Reason.SERVICE: "the sandbox's service {} takes its place",
    Reason.OPENS_A_PROGRAM: "it opens an editor, a browser or a prompt",
    Reason.UNINSTALLS: "it undoes an install",
}
NOT_TESTED = {
    Reason.ASIDE: "it is in a note or a fold, off the main path",
    Reason.SYNOPSIS: "it is a summary of a command's options",
    Reason.PLACEHOLDER: "it has a placeholder, `{}`",
    Reason.FRAGMENT: "it is a fragment, {}",
    Reason.LANGUAGE: "it is written in {}, which we cannot run",
    Reason.NEEDS_BUILD: "it needs a compiler or a bundler, and the page gives no command for it",
    Reason.NEEDS_BROWSER: "it is for a browser",
    Reason.NEEDS_TOOL: "it needs `{}`, which a sandbox does not offer",
    Reason.NEEDS_INPUT: "it asks for input that the page does not show",
    Reason.NEEDS_ARGUMENTS: "it needs arguments that the page does not show",
    Reason.NEEDS_STEP: "it needs line {}",
    Reason.SIGNS_IN: "it publishes something, or signs in",
    Reason.NEVER_ENDS: "it runs until it is stopped",
    Reason.IN_WORDS: "it asks for an edit in words",
    Reason.NOT_INCLUDED: "its code is in a file that could not be included: {}",
    Reason.NOT_WRITTEN: "it could not be written: {}",
    Reason.BEHIND_ACCEPTED: "it cannot be reached behind the accepted fault at line {}",
    Reason.NEVER_RUN: "it is saved, and nothing that ran uses it",
    Reason.OUT_OF_TIME: "the run's time was up",
    Reason.TIMED_OUT: "it did not finish in time",
    Reason.NOT_REACHED: "the run ended before it was done",
    Reason.NOT_REPLAYED: "nothing was replayed, and the reader did not run it as written",
    Reason.READERS_OWN: "it failed for want of something that may be the reader's to bring: {}",
    Reason.MAY_BE_MEANT: "it failed, as the page may mean it to: {}",
    Reason.OUR_GUESS: "it failed, perhaps because of how we ran it: {}",
    Reason.PASSED_OVER: "it failed for no clear reason, and the reader did not take it for a step: {}",
    Reason.UNCONFIRMED: "it failed once, and that could not be confirmed: {}",
    Reason.OTHER: "{}",
}
BLOCKED = {Reason.ENVIRONMENT: "{}"}
NOT_COMPARED = {
    Reason.VARIES: "its output may vary from run to run, or from one machine to another",
    Reason.ABRIDGED: "the page shows only a part of its output",
    Reason.NOT_PROMISED: "its output is not the product's own",
    Reason.OTHER_LAYOUT: "its output is laid out too differently from the page's",
}
SENTENCES = NOT_APPLICABLE | NOT_TESTED | BLOCKED | NOT_COMPARED


class Guess(StrEnum):
    """What a rule assumed where the page does not say."""

    FILE_NAME = "file_name"
    ADDED_TO_FILE = "added_to_file"
    UNMADE_CHANGE = "unmade_change"
    PARTS_LEFT_OUT = "parts_left_out"
    FROM_SENTENCE = "from_sentence"
    UNKNOWN = "unknown"


GUESSES = {
    Guess.FILE_NAME: "We took the block at line {line} to be `{path}`.",
    Guess.ADDED_TO_FILE: "We added the block at line {line} to `{path}`.",
    Guess.UNMADE_CHANGE: "A block before line {line} may be a change to the file that it runs, and we did not make it.",
    Guess.PARTS_LEFT_OUT: "The example at line {line} leaves parts out.",
    Guess.FROM_SENTENCE: "We took line {line} from a sentence, which may only mention it.",
    Guess.UNKNOWN: "We had to guess what the block at line {line} means.",
}


class Why(Record):
    """Why a step was not run, or its output not compared."""

    reason: Reason
    detail: str = ""
    """What goes into the reason's sentence: a line's number, a name, an error."""

    def __str__(self) -> str:
        return SENTENCES[self.reason].format(self.detail)

    @property
    def outcome(self) -> Outcome:
        if self.reason in NOT_APPLICABLE:
            return "not_applicable"
        return "not_compared" if self.reason in NOT_COMPARED else "blocked" if self.reason in BLOCKED else "not_tested"


def why(reason: Reason, detail: object = "") -> Why:
    return Why(reason=reason, detail=str(detail))

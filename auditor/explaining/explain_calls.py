"""The arguments of the tools that `explain` offers. The model is sent these docstrings on every turn."""

from auditor.explanation import Culprit
from auditor.readers.agent.calls import Arguments, Given


class ReadRecord(Arguments):
    """Read a stored file, with its numbers. Long events are shortened, unless you ask for one alone."""

    tool = "read_record"
    path: Given
    first: int = 1
    last: int = 0
    """0 is the end."""


class SearchRecords(Arguments):
    """Find plain text in the stored files, whatever its capitals."""

    tool = "search_records"
    text: Given
    within: str = ""
    """Only paths that hold this, such as a run's name or /pages/."""


class Cited(Arguments):
    only_reports = True
    text: Given
    """One to three sentences, of what the evidence shows."""
    evidence: tuple[Given, ...]
    """Where it shows: each as PATH:NUMBER or PATH:FIRST-LAST."""


class Answer(Cited):
    """Answer the question, and stop."""

    tool = "final_answer"
    text: Given
    """A short answer. Say so if the records do not tell."""


class ReportCause(Cited):
    """Say why one of the listed failures happened."""

    tool = "report_cause"
    failure: int
    """Its number in the list."""
    cause: Culprit
    """docs: wrong, or silent on what was needed. reader: the docs said enough, and it erred. product: it does not do
    what it should. environment: the sandbox, network or a limit. task: the task or a check is unfair or wrong."""


class ReportGrade(Cited):
    """Grade one run's solution against its reference. Another way that is as good loses nothing."""

    tool = "report_grade"
    run: Given
    found_the_api: bool
    """It uses the product's features that do the job, and does not rebuild them."""
    called_it_correctly: bool
    """The calls that it does make have the right arguments and options."""
    is_complete: bool
    """Its output is all that the task asks for, however it is made."""


class ReportConfiguration(Cited):
    """Name a line under given/ that led the agent astray. Cite it, and the event in which the agent followed it."""

    tool = "report_configuration"


class ReportChange(Cited):
    """Recommend one change to the docs, the product or the agent's settings.

    It is ranked by the number of runs in which you cite an event, so cite one for each reader that it would help.
    """

    tool = "report_change"
    title: Given
    """A few words. Use them again to replace it."""


class TryEdit(Arguments):
    """Replace one line in a copy, and run it in a clean sandbox.

    In pages/, a step that failed must then pass. In solution/, the checks must. Prose cannot be tried.
    """

    tool = "try_edit"
    line: Given
    """As PATH:NUMBER."""
    replacement: list[str]
    """One string for each new line, with its indentation. To add a line, give the old one too."""
    reason: Given


class Finish(Arguments):
    """Stop. Only what you have reported is shown."""

    tool = "final_answer"

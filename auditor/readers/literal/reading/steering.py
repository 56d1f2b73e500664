"""What authors tell us outright, in a comment before a block or in the audit's `blocks`."""

import re
from collections.abc import Sequence

from auditor.config.tables import BlockRule
from auditor.readers.literal.reading.snippet import Snippet
from auditor.reasons import Reason, why

_COMMENT = re.compile(r"""\s*readiness-audit:?\s+(?:skip\b|file[\s=:]+["']?(?P<file>[^"'\n]*[^"'\s]))""", re.I)


def steer(snippets: list[Snippet], rules: Sequence[BlockRule]) -> None:
    for snippet in snippets:
        for comment in filter(None, map(_COMMENT.match, snippet.comments)):
            _obey(snippet, comment["file"], "a comment in the page")
        for rule in rules:
            if rule.containing in snippet.code.text:
                _obey(snippet, rule.file, "the audit's config")


def _obey(snippet: Snippet, file: str | None, who: str) -> None:
    if file:
        snippet.path = file
    else:
        snippet.set_aside(why(Reason.OWNER_SKIP, who))

"""Finds what differed between two sets of runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from auditor.record import Record
from auditor.scorecard import Scorecard
from auditor.suite.finding_identity import page_identity

_SHOWN_OF_A_HASH = 12


class Difference(Record):
    what: str
    old: str
    new: str


def differences(old: Sequence[Scorecard], new: Sequence[Scorecard]) -> tuple[Difference, ...]:
    """Returns the facts that both sides have and that never agree. Anything less may be an agent's chance choice."""
    before, after = _values(old), _values(new)
    return tuple(
        Difference(what=what, old=", ".join(sorted(values)), new=", ".join(sorted(after[what])))
        for what, values in before.items()
        if what in after and values.isdisjoint(after[what])
    )


def _values(cards: Sequence[Scorecard]) -> dict[str, set[str]]:
    values: dict[str, set[str]] = defaultdict(set)
    for card in cards:
        for what, value in _facts(card):
            values[what].add(value or "none")
    return values


def _facts(card: Scorecard) -> Iterator[tuple[str, str | None]]:
    about = card.provenance
    yield "docs_url", card.docs_url
    for page, digest in about.page_hashes.items():
        yield f"text of {page_identity(page, card)}", digest[:_SHOWN_OF_A_HASH]
    yield from ((f"package {name}", version) for name, version in about.installed_versions.items())
    yield from ((f"sandbox's {name}", version) for name, version in about.sandbox_tools.items())
    yield from {
        "commit": about.commit,
        "reader": about.reader_version or about.reader,
        "model": about.model,
        "provider": about.provider,
        "persona": about.persona,
        "back end": about.backend,
        "image": about.image,
        "services": ", ".join(about.services),
        "config": about.config_hash[:_SHOWN_OF_A_HASH],
        "readiness-audit": about.tool_version,
        "rubric": str(about.rubric_version),
    }.items()

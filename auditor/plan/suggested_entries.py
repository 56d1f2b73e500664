"""Writes the plan entry that would settle a step which was not tested, or on which a rule guessed."""

from collections.abc import Mapping

import tomli_w

from auditor.plan.entries import Pointers
from auditor.plan.placeholders import PARTS_LEFT_OUT
from auditor.reasons import Reason, Why
from auditor.steps import Step

_SKIP = {"skip": "REASON"}
_SETTLES: Mapping[Reason, Mapping[str, object]] = {
    Reason.ASIDE: {"follow": True},
    Reason.NEEDS_INPUT: {"answers": ["ANSWER"]},
    Reason.NEVER_ENDS: {"server": True},
    Reason.TIMED_OUT: {"server": True},
    Reason.IN_WORDS: {"run": "COMMAND"},
    Reason.NEVER_RUN: {"run": "COMMAND"},
    Reason.LANGUAGE: {"file": "NAME", "run": "COMMAND"},
    Reason.NEEDS_BUILD: {"file": "NAME", "run": "COMMAND"},
    Reason.READERS_OWN: {"before": "COMMAND"},
    Reason.ENVIRONMENT: {"before": "COMMAND"},
    Reason.OUR_GUESS: {"before": "COMMAND"},
    Reason.FRAGMENT: {"given": "CODE"},
    Reason.MAY_BE_MEANT: {"fails": True},
}
_SETTLED_ELSEWHERE = (
    Reason.NEEDS_STEP,
    Reason.BEHIND_ACCEPTED,
    Reason.OUT_OF_TIME,
    Reason.NOT_REACHED,
    Reason.NOT_REPLAYED,
    Reason.UNCONFIRMED,
)
"""Nothing is wrong with how such a step is read."""


def entry_that_settles(step: Step, reason: Why, pointers: Pointers) -> str:
    """Returns TOML, with words in capitals for what only the docs' owner knows."""
    if reason.reason in _SETTLED_ELSEWHERE:
        return ""
    if reason.reason is Reason.OUR_GUESS and step.guess:
        return entry_that_confirms(step, pointers)
    said = (
        {"fill": {reason.detail: "VALUE"}}
        if reason.reason is Reason.PLACEHOLDER
        else _SETTLES.get(reason.reason, _SKIP)
    )
    if reason == PARTS_LEFT_OUT:
        said = {"fill": {"…" if "…" in step.text else "...": "CODE"}}
    elif reason.reason is Reason.FRAGMENT and step.skip:
        said = _SKIP  # No code ahead of it would make it run.
    elif step.placeholder and reason.reason is Reason.READERS_OWN:
        said = {"fill": {step.placeholder: "VALUE"}}
    elif reason.reason is Reason.NEEDS_ARGUMENTS:
        said = {"file": step.path if step.path and not step.scratch else "NAME", "run": "COMMAND"}
    if said == _SKIP and step.kind in ("command", "code") and not pointers.is_whole_block(step):
        said = {**_SKIP, "only_line": True}
    return as_entry(pointers.to(step.page, step.line, step.end_line), said)


def entry_that_confirms(step: Step, pointers: Pointers) -> str:
    """Returns the entry that says outright what a rule guessed, if there is one."""
    said: dict[str, object] = {"follow": True}
    if step.path and not step.scratch:
        said = {"file": step.path} | ({"edit": step.edit} if step.edit != "replace" else {})
    return as_entry(pointers.to(step.page, step.line, step.end_line), said)


def as_entry(pointer: Mapping[str, object], said: Mapping[str, object]) -> str:
    return as_toml({**pointer, **said}) if pointer else ""


def as_toml(entry: Mapping[str, object]) -> str:
    return "\n".join(["[[blocks]]", *(f"{key} = {_inline(value)}" for key, value in entry.items())])


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_inline(key)} = {_inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"key": value}).removeprefix("key = ").strip()

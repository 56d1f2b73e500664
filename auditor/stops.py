"""Every way that a run can stop, and what follows from each."""

from enum import StrEnum
from typing import NamedTuple


class Stop(StrEnum):
    FINISHED = "finished"
    OUT_OF_STEPS = "out_of_steps"
    OUT_OF_BUDGET = "out_of_budget"
    OUT_OF_TIME = "out_of_time"
    LOOPING = "looping"
    CONTEXT_FULL = "context_full"
    NOTHING_TO_TEST = "nothing_to_test"
    NOT_VERIFIED = "not_verified"
    CHECKS_ALREADY_PASS = "checks_already_pass"
    BROKEN_CHECK = "broken_check"
    DOCS_UNAVAILABLE = "docs_unavailable"
    ENVIRONMENT_BLOCKED = "environment_blocked"
    SANDBOX_FAILED = "sandbox_failed"
    SETUP_FAILED = "setup_failed"
    READER_UNAVAILABLE = "reader_unavailable"
    MODEL_UNAVAILABLE = "model_unavailable"
    MODEL_REFUSED = "model_refused"
    NO_CREDIT = "no_credit"
    INTERRUPTED = "interrupted"
    CRASHED = "crashed"


class Policy(NamedTuple):
    retried: bool
    """A suite retries the run, since the cause may be temporary."""
    scored: bool
    """The checks run and the run is scored. Otherwise it is invalid."""
    meaning: str


POLICIES = {
    Stop.FINISHED: Policy(False, True, "The reader finished"),
    Stop.OUT_OF_STEPS: Policy(False, True, "The reader used up its steps"),
    Stop.OUT_OF_BUDGET: Policy(False, True, "The reader reached the cost cap"),
    Stop.OUT_OF_TIME: Policy(False, True, "The reader ran out of time"),
    Stop.LOOPING: Policy(False, True, "The reader kept repeating itself"),
    Stop.CONTEXT_FULL: Policy(False, True, "The model's context filled up"),
    Stop.NOTHING_TO_TEST: Policy(False, False, "Nothing could be tested"),
    Stop.NOT_VERIFIED: Policy(False, False, "The docs were not seen to work"),
    Stop.CHECKS_ALREADY_PASS: Policy(False, False, "Every check passes before anything is done"),
    Stop.BROKEN_CHECK: Policy(False, False, "A check cannot work as typed"),
    Stop.DOCS_UNAVAILABLE: Policy(True, False, "The entry page could not be read"),
    Stop.ENVIRONMENT_BLOCKED: Policy(True, False, "The environment blocked the task"),
    Stop.SANDBOX_FAILED: Policy(True, False, "The sandbox failed"),
    Stop.SETUP_FAILED: Policy(True, False, "The workspace could not be prepared"),
    Stop.READER_UNAVAILABLE: Policy(False, False, "The reader cannot run here"),
    Stop.MODEL_UNAVAILABLE: Policy(True, False, "The model provider did not answer"),
    Stop.MODEL_REFUSED: Policy(False, False, "The model could not be used"),
    Stop.NO_CREDIT: Policy(False, False, "The account has no credit"),
    Stop.INTERRUPTED: Policy(False, False, "The run was interrupted"),
    Stop.CRASHED: Policy(False, False, "The auditor itself failed"),
}


def why_a_model_stopped(stop: Stop, detail: str = "") -> str:
    """Returns a sentence about a model that is no reader, or nothing if it finished."""
    words = ": ".join(filter(None, [POLICIES[stop].meaning.replace("The reader", "The model"), detail]))
    return "" if stop is Stop.FINISHED else f"{words.strip().removesuffix('.')}."

import pytest

from auditor.diagnosis.behaviour import diagnoses_of
from auditor.journey.agent_events import EvidenceMissing
from auditor.journey.run_events import ReaderStopped, RunEnded
from auditor.stops import Stop
from tests.support.journeys import numbered, tool, turn

END = RunEnded(stop=Stop.FINISHED)


def diagnosed(events):
    return {diagnosis.id: diagnosis.events for diagnosis in diagnoses_of(events)}


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([turn(0, "probe"), turn(1, "a", "a"), tool(1, "a"), tool(1, "a"), turn(2, text="Done.")], {}),
        ([turn(1, "a", "b"), tool(1, "a")], {"missing_result": (1,)}),
        ([tool(1, "a", ok=False)], {"failed_result": (1,)}),
        ([tool(1, "a", " \n")], {"empty_result": (1,)}),
        ([tool(1, "a", x=1), tool(2, "a", x=2), tool(3, "a", x=1), tool(4, "a", x=1)], {"repeated_call": (1, 3, 4)}),
        ([turn(1, text="a", tokens=30_000), turn(2, text="a", tokens=31_000)], {"bloated_prompt": (1,)}),
        ([ReaderStopped(stop=Stop.CONTEXT_FULL)], {"context_overflow": (1,)}),
        ([turn(1)], {"empty_reply": (1,)}),
        ([tool(1, "a", "x" * 3000), tool(2, "b", "x" * 3000)], {"wasted_input": (2,)}),
        ([tool(1, "a", "x" * 50_000)], {"oversized_input": (1,)}),
        ([turn(1, text="a", tokens=None), EvidenceMissing(kinds=("tools",))], {"gap_in_record": (1, 2)}),
    ],
)
def test_each_rule_fires_alone_and_names_its_events(events, expected):
    assert diagnosed(numbered(*events, END)) == expected


def test_lost_events_and_a_lost_end_are_gaps():
    first, _, third, fourth = numbered(*(turn(step, text="a") for step in (1, 2, 3, 4)))
    assert diagnosed([first, third, fourth]) == {"gap_in_record": (3, 4)}

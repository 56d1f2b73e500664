"""smolagents' `ToolCallingAgent`, with calls run in order, a history that only grows, and failures that end the run."""

import json
import re
from collections.abc import Generator
from typing import Any

from smolagents.agents import EMPTY_PROMPT_TEMPLATES, ActionOutput, ToolCallingAgent
from smolagents.memory import ActionStep
from smolagents.models import ChatMessage, MessageRole
from smolagents.monitoring import LogLevel
from smolagents.tools import BaseTool
from smolagents.utils import AgentGenerationError

from auditor.models.inference import InferenceModel
from auditor.models.meter import LimitReachedError
from auditor.models.reply import Call, Message, Reply
from auditor.readers.agent.calls import Arguments, FinalAnswer
from auditor.readers.agent.toolbox import Toolbox, record_call
from auditor.readers.docs_tools import Outcome
from auditor.stops import Stop
from auditor.text import count

_REPEATS_TO_WARN, _REPEATS_TO_STOP = 3, 4
_STEPS_LEFT_TO_WARN = 3
_MAX_CALLS = 12
"""The most tool calls in one reply. Without a limit, `max_steps` would bound nothing."""
_MAX_CYCLE_TURNS = 3


def opening(system: str, message: str) -> list[Message]:
    return [{"role": "system", "content": system}, {"role": "user", "content": message}]


def converse(model: InferenceModel, toolbox: Toolbox, history: list[Message], max_steps: int) -> Stop:
    """Lets the model use the tools until it gives its final answer, or reaches a limit."""
    agent = _Agent(model, toolbox, history, max_steps)
    try:
        agent.run(history[-1]["content"])
    except AgentGenerationError as error:
        if not isinstance(error.__cause__, LimitReachedError):
            raise error.__cause__ or error from None
        return error.__cause__.stop
    except LimitReachedError as limit:
        return limit.stop
    return Stop.FINISHED if agent.answered else Stop.OUT_OF_STEPS


class _Tool(BaseTool):
    def __init__(self, arguments: type[Arguments], toolbox: Toolbox) -> None:
        self.name, self.schema = arguments.tool, arguments.tool_schema()
        self._arguments, self._toolbox = arguments, toolbox

    def __call__(self, given: Any) -> Outcome:
        return self._toolbox.use(self._arguments, given)


class _Agent(ToolCallingAgent):
    def __init__(self, model: InferenceModel, toolbox: Toolbox, history: list[Message], max_steps: int) -> None:
        self._model, self._journey = model, toolbox.journey
        self._history = history
        self._reporting_tools = {arguments.tool for arguments in toolbox.actions if arguments.only_reports}
        self._repetition = Repetition()
        self.answered = False
        tools: list[Any] = [_Tool(arguments, toolbox) for arguments in toolbox.actions]
        super().__init__(tools, model, EMPTY_PROMPT_TEMPLATES, max_steps=max_steps, verbosity_level=LogLevel.OFF)

    def initialize_system_prompt(self) -> str:
        return str(self._history[0]["content"])

    def write_memory_to_messages(self, summary_mode: bool = False) -> list[Any]:
        """Returns the history for this turn. No message is ever changed, so providers can cache all of it."""
        self._model.step = self.step_number
        return self._history

    def provide_final_answer(self, *_: Any, **__: Any) -> ChatMessage:
        """Returns an empty answer. The stock agent would pay for one more call when its turns run out."""
        return ChatMessage(role=MessageRole.ASSISTANT, content="")

    def process_tool_calls(self, chat_message: ChatMessage, memory_step: ActionStep) -> Generator[Any]:
        """Runs the reply's calls in order.

        The stock method runs them in parallel, forgets them all if one fails, and hides a dead sandbox from us.
        """
        reply = chat_message.raw
        assert isinstance(reply, Reply)
        self._history.append(reply.message)
        outcomes: list[Outcome] = []
        for call in reply.calls:
            outcomes.append(self._carry_out(call, reply, outcomes))
            if len(outcomes) < len(reply.calls):
                self._answer(call, outcomes[-1])
        repeats = self._repetition.add(reply.calls, [outcome.text for outcome in outcomes])
        notes = [] if self.answered else self._notes(reply, repeats)
        # Notes are appended to the last result, since some servers refuse a user's message after a tool's.
        if outcomes:
            self._answer(reply.calls[-1], Outcome(outcomes[-1].ok, "\n".join([outcomes[-1].text, *notes])))
        else:
            self._history.append({"role": "user", "content": "\n".join(notes)})
        if self.answered:
            yield ActionOutput(output=None, is_final_answer=True)
        elif repeats >= _REPEATS_TO_STOP:
            raise LimitReachedError(Stop.LOOPING)

    def _carry_out(self, call: Call, reply: Reply, earlier: list[Outcome]) -> Outcome:
        if call.tool not in self.tools:
            return Outcome(False, f"There is no tool {call.tool[:60]}. The tools are {', '.join(self.tools)}.")
        if len(earlier) >= _MAX_CALLS:
            return Outcome(False, f"Not run: a reply may hold {_MAX_CALLS} calls.")
        if call.tool == FinalAnswer.tool and not self._may_finish(reply, earlier):
            return Outcome(False, "Not accepted yet. Read the other calls' results, then call final_answer alone.")
        outcome: Outcome = self.tools[call.tool](call.arguments)
        self.answered |= call.tool == FinalAnswer.tool and outcome.ok
        return outcome

    def _may_finish(self, reply: Reply, earlier: list[Outcome]) -> bool:
        """True if a final answer may stand: this is the last turn, or it came with nothing but findings."""
        only_findings = all(call.tool in {*self._reporting_tools, FinalAnswer.tool} for call in reply.calls)
        return self.step_number == self.max_steps or (only_findings and all(outcome.ok for outcome in earlier))

    def _answer(self, call: Call, outcome: Outcome) -> None:
        self._history.append(record_call(self._journey, self.step_number, call, outcome))

    def _notes(self, reply: Reply, repeats: int) -> list[str]:
        left = self.max_steps - self.step_number
        advice = "Report any findings now." if self._reporting_tools else "Finish now."
        notes = {
            "[Your reply was too long, and was cut off.]": reply.cut_off,
            "[That called no tool. Call one, or final_answer if you are done.]": not reply.calls,
            "[You are repeating yourself. Do something else, or the run ends.]": repeats >= _REPEATS_TO_WARN,
            f"[{count(left, 'step')} left. {advice}]": 0 < left <= _STEPS_LEFT_TO_WARN,
        }
        return [note for note, applies in notes.items() if applies]


class Repetition:
    def __init__(self) -> None:
        self._turns: list[str] = []

    def add(self, calls: tuple[Call, ...], results: list[str]) -> int:
        """Adds a turn, and returns how many times in a row it, or a cycle of turns, has repeated unchanged."""
        asked = [(call.tool, call.arguments) for call in calls]
        # Times, ports and process ids differ when nothing else does.
        answered = [re.sub(r"\d+", "0", result) for result in results]
        self._turns.append(json.dumps([asked, answered], sort_keys=True))
        return max(self._times_repeated(length) for length in range(1, _MAX_CYCLE_TURNS + 1))

    def _times_repeated(self, length: int) -> int:
        cycle, times = self._turns[-length:], 1
        while self._turns[-length * (times + 1) : -length * times] == cycle:
            times += 1
        return times

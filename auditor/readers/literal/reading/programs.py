"""Files that are programs: they are run even if the page does not say so, and what they import is there first."""

import posixpath
import re
import shlex

from auditor.instruction import Instruction

_SERVES = re.compile(
    r"""\b(?:app|application|server|uvicorn|socketio|api|web)\.(?:run|run_app|run_server|serve|start)\(
        | \.(?:listen|serve_forever|launch)\( | ^\s*(?:run|serve|run_simple)\(.*\b(?:port|host|app)\b""",
    re.M | re.X,
)
# Tools load these; run by themselves, they do nothing or fail.
_LOADED_BY_A_TOOL = re.compile(
    r"^(test_|conftest|setup|settings|conf\.|models|views|urls|admin|__|\.)|[._](test|spec|config)\.|(file|rc)\."
)
_RUNNERS = {"py": "python", "js": "node", "mjs": "node", "cjs": "node"}


def starts_a_server(source: str) -> bool:
    return bool(_SERVES.search(source))


def run_unrun_programs(instructions: list[Instruction]) -> list[Instruction]:
    revised = []
    for index, step in enumerate(instructions):
        revised.append(step)
        if _is_program(step) and not _is_used(step, instructions, index):
            command = f"{_RUNNERS[step.path.rpartition('.')[2]]} {shlex.quote(step.path)}"
            change = {"kind": "command", "language": "shell", "text": command, "lines": (step.line,), "implied": True}
            revised.append(step.model_copy(update=change))
    return revised


def write_imported_files_first(instructions: list[Instruction]) -> list[Instruction]:
    """A page may show the main program, and only then the module that it imports."""
    ordered: list[Instruction] = []
    waiting = [step for step in instructions if step.kind == "file" and not step.skip]
    written: set[str] = set()
    for step in instructions:
        if step.kind == "file" and not step.skip:
            if step not in waiting:
                continue
            waiting.remove(step)
            written.add(step.path)
        for file in [file for file in waiting if file.section == step.section and _needs(step, file)]:
            if file.path not in written:
                waiting.remove(file)
                written.add(file.path)
                ordered.append(file)
        ordered.append(step)
    return ordered


def _is_program(step: Instruction) -> bool:
    if step.kind != "file" or step.skip or step.edit != "replace":
        return False
    runnable = step.path.rpartition(".")[2] in _RUNNERS and "/" not in step.path
    return runnable and (step.whole or step.scratch) and not _LOADED_BY_A_TOOL.search(step.path)


def _is_used(file: Instruction, instructions: list[Instruction], index: int) -> bool:
    named = re.compile(rf"(?<![\w-]){re.escape(_stem(file))}(?![\w-])")
    commands = (step for step in instructions[index:] if step.kind == "command" and not step.skip)
    return any(named.search(step.text) for step in commands) or any(_imports(step, file) for step in instructions)


def _needs(step: Instruction, file: Instruction) -> bool:
    return step.kind != "command" and (
        _imports(step, file) or bool(re.search(rf"['\"/]{re.escape(file.path)}['\"]", step.text))
    )


def _imports(step: Instruction, file: Instruction) -> bool:
    if step.path == file.path or _stem(file) not in step.text:
        return False
    stem = re.escape(_stem(file))
    return bool(re.search(rf"""^\s*(from|import) \.?{stem}\b|['"]\./{stem}(\.\w+)?['"]""", step.text, re.M))


def _stem(file: Instruction) -> str:
    return posixpath.splitext(file.path)[0].removeprefix("./")

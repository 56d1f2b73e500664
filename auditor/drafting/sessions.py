"""A session leaves nothing behind to check, so one of its results is asked for again, by a program of one line."""

import ast
from collections.abc import Sequence

from auditor.drafting.trial import Step
from auditor.readers.literal.python_source import names_in, parse

_LONGEST_PROGRAM = 240


def program_for(step: Step, earlier: Sequence[Step]) -> str:
    """The step with the earlier ones that it needs. Empty if one failed, or if they do not fit on a line."""
    needed, wanted = [step], set(names_in(step.step.text).used)
    for other in reversed([other for other in earlier if other.step.kind == "code"]):
        if not wanted:
            break
        if (names := names_in(other.step.text)).defined & wanted:
            needed.insert(0, other)
            wanted = (wanted - names.defined) | names.used
    tree = parse("\n".join(each.step.text for each in needed))
    if not tree or not all(each.passed for each in needed) or any(hasattr(node, "body") for node in tree.body):
        return ""
    *statements, last = map(ast.unparse, tree.body or [ast.Pass()])
    if tree.body and isinstance(tree.body[-1], ast.Expr) and not last.startswith("print("):
        last = f"print(repr({last}))"
    program = "; ".join([*statements, last])
    return program if len(program) <= _LONGEST_PROGRAM and "\n" not in program else ""

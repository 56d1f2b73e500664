import __future__

import ast
import gc
import subprocess
import sys

import pytest

from tests.support.audits import REPOSITORY

# Each collection hands over to a thread that parses, as a finalizer may by chance.
RACE = """
import ast, gc, inspect, threading

def let_another_thread_parse(phase, info):
    if phase == "start" and threading.current_thread() is threading.main_thread():
        thread = threading.Thread(target=ast.parse, args=["1"])
        thread.start()
        thread.join()

source = "x = [f(a) for a in b]\\n" * 200
gc.callbacks.append(let_another_thread_parse)
"""
CALLERS = ["ast.parse(source)", "compile(source, '', 'exec', ast.PyCF_ONLY_AST)", "inspect.getsource(threading.Thread)"]


@pytest.mark.parametrize("caller", CALLERS)
def test_no_caller_of_the_parser_is_broken_by_another_thread(caller):
    def race(first):
        command = [sys.executable, "-c", f"{first}\n{RACE}\ntry: {caller}\nfinally: gc.callbacks.clear()"]
        return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, timeout=60).stderr

    assert ("recursion depth mismatch" in race("")) == (sys.version_info < (3, 11, 8))
    assert race("import auditor") == ""


def test_compile_still_inherits_its_callers_future_import():
    flag, scope = __future__.annotations.compiler_flag, {}
    exec("from __future__ import annotations\ncodes = [compile('', '', 'exec', dont_inherit=x) for x in (0, 1)]", scope)
    assert [code.co_flags & flag for code in scope["codes"]] == [flag, 0]


def test_collection_goes_on_after_a_syntax_error():
    with pytest.raises(SyntaxError):
        ast.parse("(")
    assert gc.isenabled()

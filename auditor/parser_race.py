"""Makes parsing Python safe among threads on Python 3.11.0 to 3.11.7 (CPython's gh-106905).

Those versions build a syntax tree with one depth counter for the whole process. A garbage collection in the middle can
run a finalizer, which lets another thread parse and reset the counter: "AST constructor recursion depth mismatch".
Libraries parse too, often as they are imported, so the fix goes in `compile`, which every caller reaches.
"""

import __future__

import ast
import builtins
import gc
import sys
import threading
from typing import Any

_compile = builtins.compile
_building = threading.RLock()


def prevent_parser_race() -> None:
    if sys.version_info < (3, 11, 8):
        builtins.compile = _compile_uninterrupted


def _compile_uninterrupted(
    source: Any, filename: Any, mode: str, flags: int = 0, dont_inherit: bool = False, *args: Any, **kwargs: Any
) -> Any:
    if not dont_inherit:  # Otherwise `compile` would inherit this function's future flags instead of our caller's.
        flags |= sys._getframe(1).f_code.co_flags & __future__.annotations.compiler_flag
    if not flags & ast.PyCF_ONLY_AST:
        return _compile(source, filename, mode, flags, True, *args, **kwargs)
    with _building:  # The lock stops one thread from turning garbage collection back on while another is parsing.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return _compile(source, filename, mode, flags, True, *args, **kwargs)
        finally:
            if was_collecting:
                gc.enable()

"""Runs inside the sandbox, in a live interpreter: IPython as a notebook's kernel sets it up, printing plain text."""

import asyncio
import codeop
import linecache
import os
import subprocess
import sys
import traceback
from typing import Any

import IPython
from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

BROKEN_PIPE = 141
AFTER_A_CELL = ("post_execute", "post_run_cell")
OWN_FILES = (os.path.dirname(IPython.__file__), __file__)  # noqa: PTH120


class Compiler(CachingCompiler):
    name = ""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        # A magic may run the rest of its cell as another one.
        name, self.name = self.name, f"<magic-{number}>"
        return name


class PlainResults(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: "dict[str, str]", md_dict: object = None) -> None:
        print(format_dict.get("text/plain", ""))


class NotebookKernel(InteractiveShell):
    def __init__(self) -> None:
        config = Config()
        config.HistoryManager.enabled = False
        super().__init__(config=config, compiler_class=Compiler, displayhook_class=PlainResults, separate_out="")
        self.display_formatter.active_types = ["text/plain"]
        self.display_formatter.mimebundle_formatter.enabled = False
        # Or an unclosed bracket is only called "incomplete input", at the end of the cell.
        self.compile.flags &= ~getattr(codeop, "PyCF_ALLOW_INCOMPLETE_INPUT", 0)
        self.loop = asyncio.new_event_loop()
        self.errors: list[BaseException] = []
        self.failed_status = 0
        self.ends_cell = True
        self.surroundings = (os.path.realpath("."), dict(os.environ))
        trigger = self.events.trigger
        # A cell is entered in pieces, and its figure must stay open until the last.
        self.events.trigger = lambda event, *more: (
            (self.ends_cell or event not in AFTER_A_CELL) and trigger(event, *more)
        )

    def enter(self, source: str, name: str, *, ends_cell: bool) -> None:
        """Runs a piece of a cell, and exits with a status if it fails."""
        self.errors, self.failed_status, self.ends_cell, self.compile.name = [], 0, ends_cell, name
        # The interpreter has just taken on the terminal's folder and variables, over those that cells have set.
        os.chdir(self.surroundings[0])
        os.environ.update(self.surroundings[1])
        self.ast_node_interactivity = "last_expr" if ends_cell else "none"
        try:
            code = self.transform_cell(source)
            # As in Jupyter, an event loop is running.
            self.loop.run_until_complete(self.run_cell_async(source, store_history=True, transformed_cell=code))
        except SyntaxError as error:
            self.errors.append(error)
        finally:
            self.events.trigger("post_execute")
            self.surroundings = (os.path.realpath("."), dict(os.environ))
        if self.errors:
            report(self.errors[0], source, name)
        if self.failed_status and "_exit_code" not in source:
            sys.exit(f"The command ended with status {self.failed_status}.")

    def system(self, cmd: str) -> None:
        sys.stdout.flush()
        status = subprocess.run(["bash", "-o", "pipefail", "-c", self.var_expand(cmd, depth=1)]).returncode
        self.user_ns["_exit_code"] = status
        self.failed_status = self.failed_status or (status if status != BROKEN_PIPE else 0)

    def showtraceback(self, exc_tuple: Any = None, *_: object, **__: object) -> None:
        self.errors += filter(None, [(exc_tuple or sys.exc_info())[1]])

    def showsyntaxerror(self, *_: object, **__: object) -> None:
        self.showtraceback()

    showindentationerror = showsyntaxerror

    def init_virtualenv(self) -> None:
        pass

    def enable_gui(self, gui: object = None) -> None:
        pass

    def enable_matplotlib(self, gui: object = None) -> Any:
        return super().enable_matplotlib("inline")  # There is no window and no browser.

    def ask_exit(self) -> None:
        pass


def report(error: BaseException, source: str, name: str) -> None:
    """Prints an error as Python would, less IPython's frames, and exits."""
    if not isinstance(error, Exception):
        raise error
    if isinstance(error, UsageError):
        sys.exit(f"IPython refused it: {error}")
    if isinstance(error, AttributeError) and f"'{NotebookKernel.__name__}' object" in str(error):
        sys.exit("It needs Jupyter's front end, and this kernel has none.")
    if isinstance(error, subprocess.CalledProcessError) and source.startswith("%%"):
        sys.exit(f"The script ended with status {error.returncode}.")
    summary = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in summary.stack if not frame.filename.startswith(OWN_FILES)]
    linecache.cache[name] = (len(source), None, f"{source}\n".splitlines(keepends=True), name)
    body = source.partition("\n")[2]
    above_body = 1 + len(body) - len(body.lstrip("\n"))
    for at, frame in enumerate(frames):
        is_the_body = source.startswith("%%") and frame.filename.startswith(("<timed ", "<magic-"))
        if is_the_body or frame.filename == name:
            frames[at] = traceback.FrameSummary(name, (frame.lineno or 1) + is_the_body * above_body, frame.name)
    summary.stack = traceback.StackSummary.from_list(frames)
    print("".join(summary.format()), end="", file=sys.__stderr__)
    sys.exit(1)


os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
kernel = NotebookKernel.instance()

"""Puts IPython in a sandbox, beside the page's environment and not in it, and hands it a notebook's code."""

import shlex
from functools import cache
from importlib.resources import files

from auditor.ecosystems.protocol import Entry
from auditor.ecosystems.python.pip import PIP
from auditor.ecosystems.tools import Tool

KERNEL_MODULES = ("IPython", "ipywidgets", "nbformat")
"""Libraries count on the last two, once they see that they are in a notebook."""
_MODULE = "notebook_kernel"


@cache
def ipython() -> Tool:
    kernel = shlex.quote(files(__package__).joinpath("ipython_kernel.py").read_text("utf-8"))
    fetch = f"PIP_CONSTRAINT= {PIP} install --quiet --no-compile --retries 1 --target . {' '.join(KERNEL_MODULES)}"
    # An image may have them. With no registry, its IPython alone will do.
    has_all, has_ipython = (f"python3 -c 'import {','.join(KERNEL_MODULES[:n])}' 2>/dev/null" for n in (None, 1))
    return Tool("IPython", f"printf %s {kernel} >{_MODULE}.py && {{ {has_all} || {fetch} || {has_ipython}; }}")


def for_the_kernel(entry: Entry) -> Entry:
    """Returns plain Python that has IPython run the entry. The page's own packages come first on the path."""
    folder = ipython().folder
    find = f"import sys\nif {folder!r} not in sys.path: sys.path.append({folder!r})"
    run = f"__import__({_MODULE!r}).kernel.enter({entry.source!r}, {entry.name!r}, ends_cell={entry.settle})"
    return entry._replace(source=entry.source and f"{find}\n{run}", name="<kernel>", echo=False)

"""Puts IPython in a sandbox, beside the page's environment and not in it, and hands it a notebook's code."""

import shlex
from functools import cache
from importlib.resources import files

from auditor.ecosystems.protocol import Entry
from auditor.ecosystems.python.pip import PIP
from auditor.ecosystems.tools import Tool

# With the two parts of Jupyter that libraries count on, once they see that they are in a notebook.
_INSTALL = "install --quiet --no-compile --retries 1 --target . ipython ipywidgets nbformat"
_MODULE = "notebook_kernel"


@cache
def ipython() -> Tool:
    kernel = shlex.quote(files(__package__).joinpath("ipython_kernel.py").read_text("utf-8"))
    install = f"python3 -c 'import IPython, matplotlib_inline' || PIP_CONSTRAINT= {PIP} {_INSTALL}"
    return Tool("IPython", f"printf %s {kernel} >{_MODULE}.py && {{ {install}; }}")


def for_the_kernel(entry: Entry) -> Entry:
    """Returns plain Python that has IPython run the entry. The page's own packages come first on the path."""
    folder = ipython().folder
    find = f"import sys\nif {folder!r} not in sys.path: sys.path.append({folder!r})"
    run = f"__import__({_MODULE!r}).kernel.enter({entry.source!r}, {entry.name!r}, ends_cell={entry.settle})"
    return entry._replace(source=entry.source and f"{find}\n{run}", name="<kernel>", echo=False)

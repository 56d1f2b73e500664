"""Packs modules of `guest` into one program, since a sandbox has no copy of this package."""

from pathlib import Path

_PROGRAM = """
import sys
package = sys.modules["auditor.sandbox.guest"] = type(sys)("guest")
for name, source in {sources!r}:
    module = sys.modules["auditor.sandbox.guest." + name] = type(sys)(name)
    setattr(package, name, module)
    exec(compile(source, name, "exec"), vars(module))
module.main()
"""


def guest_program(*modules: str) -> str:
    """Returns one program made of these modules, listed in import order. It runs the last one's `main`."""
    folder = Path(__file__).with_name("guest")
    return _PROGRAM.format(sources=[(name, (folder / f"{name}.py").read_text("utf-8")) for name in modules])

"""Fifty pages with one install, checked together and one by one."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measuring import Row, check, cost_of

_PAGES = 50
_TARGET = 0.25
_INSTALLS = {
    "a venv and an install": "python3 -m venv .venv\nsource .venv/bin/activate\npip install humanize",
    "one small install": "pip install humanize",
}
_PAGE = """# Page {number}

```sh
{install}
```

Save this as `size{number}.py`:

```python
import humanize

print(humanize.intcomma({number}000))
```

```console
$ python size{number}.py
{number},000
```
"""


def site(folder: Path, sandbox: str) -> Iterator[Row]:
    (folder / "site").mkdir(exist_ok=True)
    for name, install in _INSTALLS.items():
        pages = {f"site/page{number}.md": number for number in range(1, _PAGES + 1)}
        for page, number in pages.items():
            (folder / page).write_text(_PAGE.format(number=number, install=install), encoding="utf-8")
        commands = [check(page, sandbox) for page in pages]
        cost_of(commands[0], folder)  # Warms the caches.
        # The site comes between the two halves, so that a change in the machine's load affects both alike.
        first = _time_of(commands[: _PAGES // 2], folder)
        together = _time_of([check("site", sandbox)], folder)
        apart = [one + other for one, other in zip(first, _time_of(commands[_PAGES // 2 :], folder), strict=True)]
        ratio = together[0] / apart[0]
        result = f"{together[0]:.0f} s, {ratio:.2f} × the {apart[0]:.0f} s of {_PAGES} checks"
        # A container's processes are the engine's children, so their time cannot be counted here.
        if sandbox == "bubblewrap":
            result += f"; CPU {together[1]:.0f} s, {together[1] / apart[1]:.2f} × {apart[1]:.0f} s"
        yield Row(f"`check`, {_PAGES} pages that share {name}, {sandbox}", result, f"{_TARGET} ×", ratio <= _TARGET)


def _time_of(commands: list[list[str]], folder: Path) -> tuple[float, float]:
    """Returns the seconds that they took, and the processor time of all their processes."""
    before = os.times()
    seconds = sum(cost_of(command, folder).seconds for command in commands)
    after = os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system

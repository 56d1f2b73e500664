"""What it costs to prove and fix two faults, beside one pass of the same page without them."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measuring import Row, check, median_seconds

_TARGET = 1.5
_PAGE = """# A site

```sh
python3 -m venv .venv
source .venv/bin/activate
pip install django==5.2.7
django-admin startproject shop .
```

Save this as `slug.py`:

```python
from django.utils.text import slugify

print(slugify("Nuts and Bolts"))
```

```console
$ python slug.py
nuts-and-bolts
```

Make the tables:

```sh
python manage.py migrate
```
"""


def trials(folder: Path, rounds: int) -> Iterator[Row]:
    faulty = _PAGE.replace("print(slugify", "print(slugfy").replace("manage.py migrate", "manage.py migrat")
    (folder / "sound.md").write_text(_PAGE, encoding="utf-8")
    (folder / "faulty.md").write_text(faulty, encoding="utf-8")
    for sandbox in ("docker", "bubblewrap"):
        fixing = [*check("faulty.md", sandbox), "--fix", "--output", "fixed"]
        # It has to exit with 4, and to write a patch that holds both fixes.
        proven = '"$@"; test $? = 4 && test "$(grep -c "^+[^+]" fixed/fix.patch)" = 2'
        seconds = median_seconds(
            {"sound": check("sound.md", sandbox), "faulty": ["sh", "-c", proven, "sh", *fixing]}, folder, rounds
        )
        ratio = seconds["faulty"] / seconds["sound"]
        result = f"{seconds['faulty']:.1f} s, {ratio:.2f} × the sound page's {seconds['sound']:.1f} s"
        yield Row(f"`check --fix`, Django in a venv, two faults, {sandbox}", result, f"{_TARGET} ×", ratio <= _TARGET)

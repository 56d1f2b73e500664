from collections import Counter
from pathlib import Path

import auditor


def test_no_two_modules_have_one_name():
    names = Counter(file.name for file in Path(auditor.__file__).parent.rglob("*.py"))
    assert [name for name, uses in names.items() if uses > 1] == ["__init__.py"]

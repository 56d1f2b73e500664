"""The HTML that real site generators build gives the same steps as its source."""

import subprocess
import sys

import pytest

from auditor.docs.parsing import parse_page
from auditor.plan import draft_plan

MKDOCS = {
    "mkdocs.yml": """
site_name: Acme
theme: {name: material, font: false}
markdown_extensions: [pymdownx.superfences, {pymdownx.tabbed: {alternate_style: true}}]
""",
    "docs/index.md": """
# Start

=== "conda"

    ```sh
    conda install acme
    ```

=== "pip"

    ```console
    $ pip install acme
    ```

```python title="app.py"
import acme
```

```pycon
>>> 1 + 1
2
```
""",
}
SPHINX = {
    "docs/conf.py": "project = 'Acme'",
    "docs/index.rst": """
Start
=====

.. code-block:: console

   $ pip install acme

Create a file called :file:`app.py`::

   import acme

>>> 1 + 1
2
""",
}


@pytest.mark.parametrize(
    ("files", "build"), [(MKDOCS, "mkdocs build -q"), (SPHINX, "sphinx -q docs site")], ids=["mkdocs", "sphinx"]
)
def test_a_built_site_is_read_like_its_source(tmp_path, files, build):
    (tmp_path / "docs").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    subprocess.run([sys.executable, "-m", *build.split()], cwd=tmp_path, check=True)

    page = parse_page((tmp_path / "site/index.html").read_text(), "index.html")
    steps = [step for step in draft_plan([page]).steps if not step.skip]
    assert [step.text for step in steps] == ["pip install acme", "import acme", "python app.py", "1 + 1"]
    assert steps[-1].shown.text == "2"

import zipfile

import pytest

PAGE = "```console\n$ pip install acme\n```\n\n```python\nimport acme\nacme.new_thing()\n```\n"


def write_wheel(folder, version, needs):
    folder.mkdir(parents=True, exist_ok=True)
    about = f"acme-{version}.dist-info"
    with zipfile.ZipFile(folder / f"acme-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("acme.py", "")
        metadata = f"Metadata-Version: 2.1\nName: acme\nVersion: {version}\nRequires-Python: {needs}\n"
        wheel.writestr(f"{about}/METADATA", metadata)
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")


@pytest.mark.usefixtures("bubblewrap_backend")
@pytest.mark.parametrize(("needs", "blame"), [(">=3.99", "undetermined"), (">=3", "docs")])
def test_a_page_is_not_accused_for_a_release_that_the_sandbox_cannot_install(cli, needs, blame):
    index = cli.folder / "clone/index/acme"
    write_wheel(index, "1.0", ">=3")
    write_wheel(index, "2.0", needs)
    links = (("1.0", ">=3"), ("2.0", needs))
    anchor = '<a href="acme-{}-py3-none-any.whl" data-requires-python="{}">acme</a>'
    cli.write("clone/index/acme/index.html", "<!DOCTYPE html>" + "".join(anchor.format(*link) for link in links))
    cli.write("page.md", PAGE)
    source = "PIP_INDEX_URL=file:///workspace/repo/index"
    outcome = cli("check", "page.md", "--sandbox=bubblewrap", "--network=none", "--template=clone", "--env", source)
    assert outcome.findings == [(blame, blame == "docs", 7)]

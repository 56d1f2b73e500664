import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import auditor
from auditor.errors import SandboxError
from auditor.sandbox import bubblewrap
from auditor.sandbox.contract import SandboxSpec

AS_NOBODY = """
import os
from auditor.sandbox.bubblewrap import BubblewrapBackend
from auditor.sandbox.contract import SandboxSpec
os.setgroups([]), os.setgid(65534), os.setuid(65534)
sandbox = BubblewrapBackend().open(SandboxSpec(run_id="test"))
result = sandbox.run("python3 -m venv env && env/bin/pip -V && ! touch /usr/local/x /dev/x /x 2>&-", timeout=60)
print(result.exit_code, result.stdout.head, result.stderr.head)
sandbox.close()
"""


def test_the_hosts_packages_and_settings_are_hidden(bubblewrap_backend, open_sandbox):
    sandbox = open_sandbox(bubblewrap_backend)
    listing = "import importlib.metadata as m; print(*{d.name for d in m.distributions()})"
    as_in_a_new_venv = {b"pip", b"setuptools"} if sys.version_info < (3, 12) else {b"pip"}
    assert set(sandbox.run(f"python -c '{listing}'", timeout=30).stdout.head.split()) == as_in_a_new_venv
    assert sandbox.run(
        "ls /usr/lib/node_modules /usr/lib/python3/dist-packages | grep -v /", timeout=30
    ).stdout.head.split() in (
        [],
        [b"npm"],
    )
    settings = sandbox.run("ls /etc /etc/ssl", timeout=30).stdout.head.split()
    assert not {b"shadow", b"ssh", b"private", b"resolv.conf", b"pip.conf", b"machine-id"} & set(settings)


def test_it_works_for_an_ordinary_user_whose_debian_python_lacks_ensurepip(bubblewrap_backend):
    python = Path("/usr/bin/python{}.{}".format(*sys.version_info))
    library = Path("/usr/lib", python.name)
    if os.geteuid() != 0 or not (library / "sitecustomize.py").is_symlink():
        pytest.skip("it takes root to change user, and a Debian Python of our own version to run our libraries")
    # In a mount namespace of its own, an empty folder takes the place of ensurepip.
    hide = f'[ ! -d {library}/ensurepip ] || mount -t tmpfs none {library}/ensurepip; exec "$@"'
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        shutil.copytree(Path(auditor.__file__).parent, Path(folder, "auditor"))
        output = subprocess.check_output(
            ["unshare", "--mount", "sh", "-c", hide, "sh", python, "-c", AS_NOBODY],
            cwd=folder,
            env={"PATH": "/usr/bin:/bin", "PYTHONPATH": sysconfig.get_path("purelib")},
            text=True,
        )
    assert output.startswith("0 "), output
    assert "/workspace/repo/env/lib" in output


def test_an_environment_that_uv_makes_uses_its_own_pythons_library(bubblewrap_backend, open_sandbox):
    sandbox = open_sandbox(bubblewrap_backend, network="packages")
    result = sandbox.run("pip install -q uv && uv venv && .venv/bin/python -c 'import struct, ssl'", timeout=120)
    assert result.exit_code == 0, result.stderr.head


def test_it_starts_under_a_python_built_without_memfd_create(bubblewrap_backend, open_sandbox, monkeypatch):
    *options, program = bubblewrap.SUPERVISOR_ARGUMENTS
    without = f"import os; vars(os).pop('memfd_create', None); {program}"
    monkeypatch.setattr(bubblewrap, "SUPERVISOR_ARGUMENTS", [*options, without])
    assert open_sandbox(bubblewrap_backend).run("cat", timeout=30, stdin=b"hello").stdout.head == b"hello"


@pytest.mark.parametrize(("switch", "advice"), [("1\n", "AppArmor.*sudo apparmor_parser -r"), ("0\n", "may forbid")])
def test_apparmor_is_named_with_its_remedy_where_it_restricts_namespaces(monkeypatch, tmp_path, switch, advice):
    (tmp_path / "switch").write_text(switch)
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: loopback: Failed RTM_NEWADDR' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", tmp_path / "switch")
    with pytest.raises(SandboxError, match=advice):
        bubblewrap.BubblewrapBackend().open(SandboxSpec(run_id="test"))

import threading
from contextlib import suppress

from auditor.errors import ReaderUnavailableError
from auditor.readers.coding.installs import MODULES, install
from auditor.sandbox.contract import SandboxSpec


def test_an_install_is_kept_only_while_it_starts(bubblewrap_backend, open_sandbox, monkeypatch, tmp_path):
    monkeypatch.setattr("auditor.readers.coding.installs.cache_folder", lambda: tmp_path)
    sandbox, spec = open_sandbox(bubblewrap_backend), SandboxSpec(run_id="test", network="packages")

    def kept_after(require_start):
        with suppress(ReaderUnavailableError):
            install(["ms@2.1.3"], sandbox, bubblewrap_backend, spec, threading.Event(), require_start)
        return len(list(tmp_path.rglob("*.tar.gz")))

    def starts():
        assert sandbox.read(f"{MODULES}/ms/package.json")

    def is_a_stub():
        raise ReaderUnavailableError("it does not start")

    assert [kept_after(check) for check in (is_a_stub, starts, is_a_stub)] == [0, 1, 0]

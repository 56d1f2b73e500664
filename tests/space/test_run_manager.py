import pytest

from auditor.errors import UsageError
from auditor.space.run_manager import Caller, RunManager
from auditor.space.settings import Settings
from auditor.space.visitors import MAX_SESSIONS_PER_ACCOUNT, Sessions, Visitor
from tests.space.apps import GUIDE

TOKEN = "a-token-of-no-known-shape"


def visitor(name):
    return Visitor(subject=name, name=name, token=TOKEN, scopes=frozenset({"jobs", "inference-api"}), expires_at=9999)


def manager_that_meets(error, folder):
    def open_docs(audit, base, shared):
        raise error

    return RunManager(Settings(public=True, folder=folder, curated=()), docs=open_docs, clock=lambda: 0)


def start(manager):
    return manager.start(Caller("tab", manager.sessions.open(visitor("ada"))), manager.form.parse(GUIDE))


@pytest.mark.parametrize("kind", [UsageError, KeyError])
def test_a_failure_that_repeats_the_token_is_shown_and_logged_without_it(tmp_path, caplog, kind):
    run = start(manager_that_meets(kind(f"refused {TOKEN}"), tmp_path))
    assert run.done.wait(30)
    assert "refused [redacted]" in run.problem + caplog.text
    assert TOKEN not in run.problem + caplog.text


def test_the_runs_of_a_public_space_share_fetched_pages(tmp_path):
    caches = []

    def open_docs(audit, base, shared):
        caches.append(shared)
        raise UsageError

    manager = RunManager(Settings(public=True, folder=tmp_path, curated=()), docs=open_docs, clock=lambda: 0)
    for _ in range(2):
        assert start(manager).done.wait(30)
    assert caches[0] is caches[1] is not None


def test_no_run_starts_while_the_app_shuts_down(tmp_path):
    manager = manager_that_meets(UsageError(), tmp_path)
    manager.close()
    with pytest.raises(UsageError, match="shutting down"):
        start(manager)


def test_an_account_that_keeps_signing_in_loses_only_its_own_oldest_sessions():
    sessions = Sessions(lambda: 0)
    other = sessions.open(visitor("bob"))
    own = [sessions.open(visitor("ada")) for _ in range(3 * MAX_SESSIONS_PER_ACCOUNT)]
    assert list(filter(sessions.find, [other, *own])) == [other, *own[-MAX_SESSIONS_PER_ACCOUNT:]]

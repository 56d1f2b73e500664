"""The contract for checkpoints, on every back end."""

from contextlib import closing

import pytest

from auditor.sandbox.bubblewrap import BubblewrapBackend
from auditor.sandbox.contract import SandboxSpec
from auditor.sandbox.limits import Limits
from auditor.sandbox.terminal import Terminal

FILES = r"""
mkdir -p app/deep/er locked empty; echo one > app/a.txt; echo two > app/deep/er/b; echo in > locked/file
printf '#!/bin/sh\n' > tool; chmod 750 tool; ln -s app/a.txt link; ln -s nowhere dangling; ln app/a.txt twin
mkfifo pipe; : > nothing; echo odd > $'caf\xe9\n'; head -c 3000000 /dev/urandom > large; touch -d 2001-02-03 app/a.txt
echo secret > private; chmod 0 private; chmod 500 locked
echo t > /tmp/kept; echo h > ~/.profile; echo n > "$npm_config_prefix/bin/tool"
[ ! -w /var/tmp ] || echo v > /var/tmp/kept
"""
LISTING = """
find /workspace /tmp /var/tmp -mindepth 1 -user "$(id -u)" ! -path '*/bytecode*' ! -name .sandbox \
    -printf '%p %y %m %T@ %l\\n' \\( -type f -readable -exec cksum {} + \\) | LC_ALL=C sort
"""
MAPPED_WRITE = """python3 -c "
import mmap
file = open('large', 'r+b'); memory = mmap.mmap(file.fileno(), 0)
{before}
memory[2000000] ^= 255
{after}
" """
SERVER = """python3 -c "
import socket
server = socket.socket(); server.bind(('127.0.0.1', 8123)); server.listen(); open('ready', 'w')
while True: server.accept()[0].close()
" """


@pytest.fixture(scope="module", params=["bubblewrap", "docker", "hf"])
def backend(request):
    return request.getfixturevalue(f"{request.param}_backend")


def output_of(sandbox, command):
    result = sandbox.run(command, timeout=30)
    assert result.exit_code == 0, result
    return result.stdout.head.decode(errors="replace")


@pytest.fixture(scope="module")
def start(sandbox):
    output_of(sandbox, f"set -e; {FILES}")
    return output_of(sandbox, LISTING), sandbox.checkpoint()


@pytest.fixture(autouse=True)
def listing(request):
    """Each test that has the shared sandbox finds it as it was at the start."""
    if "sandbox" not in request.fixturenames:
        return None
    listing, checkpoint = request.getfixturevalue("start")
    assert request.getfixturevalue("sandbox").restore(checkpoint)
    return listing


@pytest.mark.parametrize(
    "change",
    [
        "echo more >> app/a.txt; rm tool; mkdir -p new/folder; touch new/folder/file /tmp/new ~/.new",
        "echo eno > app/a.txt; touch -d 2001-02-03 app/a.txt",
        "chmod 777 tool locked; touch nothing empty; ln -sfn tool link; mv app/deep app/moved",
        "rm -r app link pipe; ln -s /tmp app; mkdir link pipe; touch link/file; rmdir empty; touch empty",
        "ln -f tool nothing; mkdir -p shut/in; touch shut/in/file; chmod 0 shut/in shut app",
        "chmod -R u+rwx .; rm -rf /workspace/* /workspace/.sandbox /tmp/* /var/tmp/* /dev/shm/.[a-z]*; :",
        MAPPED_WRITE.format(before="", after=""),
    ],
    ids=["edits", "same size and time", "metadata", "kinds", "locks", "everything", "memory map"],
)
def test_files_come_back_exactly(sandbox, start, listing, change):
    output_of(sandbox, change)
    assert sandbox.restore(start[1])
    assert output_of(sandbox, LISTING) == listing
    assert output_of(sandbox, "chmod 600 private; cat private; python3 -c 'print(1)'") == "secret\n1\n"


def test_checkpoints_are_restored_in_any_order_and_saving_changes_nothing(sandbox, start, listing):
    states = [(listing, start[1])]
    for change in ("echo 2 > app/a.txt; touch second", "echo 3 > app/a.txt; rm -r second app/deep; chmod 700 tool"):
        output_of(sandbox, change)
        states.append((output_of(sandbox, LISTING), sandbox.checkpoint()))
        assert output_of(sandbox, LISTING) == states[-1][0]
    for number in (1, 0, 2, 2, 0, 1, 2):
        assert sandbox.restore(states[number][1])
        assert output_of(sandbox, LISTING) == states[number][0]


def test_a_file_that_has_not_changed_is_left_in_place(sandbox, start):
    inode = output_of(sandbox, "cat large > /dev/null; echo new > tool; stat -c %i large")
    assert sandbox.restore(start[1])
    assert output_of(sandbox, "stat -c %i large") == inode


def test_a_write_by_a_process_that_ran_through_the_checkpoint_is_undone(sandbox):
    wait = "import os, time; memory[2000000]; open('ready', 'w')\nwhile not os.path.exists('go'): time.sleep(0.01)"
    writer = MAPPED_WRITE.format(before=wait, after="open('done', 'w')")
    before = output_of(sandbox, f"{writer} & until [ -e ready ]; do sleep 0.01; done; cksum large")
    checkpoint = sandbox.checkpoint()
    assert output_of(sandbox, "touch go; until [ -e done ]; do sleep 0.01; done; cksum large") != before
    assert sandbox.restore(checkpoint)
    assert output_of(sandbox, "cksum large") == before


def test_a_restore_ends_every_process(sandbox, start):
    assert not sandbox.has_processes()
    Terminal(sandbox).start("sleep 901")
    output_of(sandbox, "(setsid sleep 902 &); (trap '' TERM HUP; while :; do sleep 903; touch late; done) &")
    assert sandbox.has_processes()
    assert sandbox.restore(start[1])
    assert not sandbox.has_processes()
    output_of(sandbox, "! pgrep -f 'sleep 90[123]' && test ! -e late")


def test_a_server_can_take_its_port_again(backend, open_sandbox):
    sandbox = open_sandbox(backend, network="public")
    checkpoint = sandbox.checkpoint()
    for _ in range(2):
        output_of(sandbox, f"{SERVER} & until [ -e ready ]; do kill -0 $! || exit; sleep 0.01; done")
        output_of(sandbox, "cat < /dev/tcp/127.0.0.1/8123")
        assert sandbox.restore(checkpoint)


def test_the_terminal_comes_back_with_the_files(sandbox):
    terminal = Terminal(sandbox)
    terminal.run("python3 -m venv --without-pip env; . env/bin/activate; cd app; export A=1; (exit 3)", timeout=30)
    checkpoint = terminal.checkpoint()
    terminal.run("deactivate; rm -r ../env; cd /tmp; export A=2 B=2", timeout=30)
    assert terminal.cwd == "/tmp"
    assert terminal.restore(checkpoint)
    assert terminal.cwd == "/workspace/repo/app"
    said = terminal.run('echo "$? $A$B $(type -P python)"', timeout=30).stdout.head
    assert said == b"3 1 /workspace/repo/env/bin/python\n"


def test_a_change_outside_the_saved_folders_is_refused(sandbox, start):
    if sandbox.run("touch /run/lock/stray", timeout=30).exit_code:
        assert sandbox.facts.backend != "hf"
        return
    assert not sandbox.restore(start[1])
    output_of(sandbox, "rm /run/lock/stray")


@pytest.mark.usefixtures("bubblewrap_backend")
def test_checkpoints_share_their_copies_and_one_that_is_too_large_harms_no_other(open_sandbox):
    small = open_sandbox(BubblewrapBackend(limits=Limits(checkpoint_bytes=15_000_000)))
    before = output_of(small, "head -c 10000000 /dev/urandom > a; ln a b; cksum *")
    first = small.checkpoint()
    output_of(small, "cat a > /dev/null; touch a")
    assert small.checkpoint() is not None
    output_of(small, "head -c 10000000 /dev/urandom > a")
    assert small.checkpoint() is None
    assert small.restore(first)
    assert output_of(small, "cksum *") == before


def test_forgetting_later_checkpoints_makes_room_for_new_ones(bubblewrap_backend):
    sandbox = BubblewrapBackend(limits=Limits(checkpoint_bytes=8 * 2**20)).open(SandboxSpec(run_id="forgetting"))
    with closing(sandbox):
        sandbox.run("echo kept > kept", timeout=30)
        first = sandbox.checkpoint()
        for _ in range(3):
            sandbox.run("head -c 5000000 /dev/urandom > large", timeout=30)
            assert sandbox.checkpoint() == first + 1
            assert sandbox.restore(first)
            sandbox.forget_after(first)
        assert sandbox.run("cat *", timeout=30).stdout.head == b"kept\n"

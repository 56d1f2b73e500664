"""What every back end must hold, through the methods of `Sandbox` alone."""

import os
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from auditor.errors import FileError, SandboxError


@pytest.fixture(scope="module", params=["bubblewrap", "docker", "hf"])
def backend(request):
    return request.getfixturevalue(f"{request.param}_backend")


def output_of(sandbox, command, **options):
    result = sandbox.run(command, timeout=30, **options)
    assert result.exit_code == 0, result
    return result.stdout.head


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("lines.txt", b"one\r\ntwo\n\n"),
        ("né 日本.txt", "héllo 🌍".encode()),
        ("invalid.bin", b"\xff\xfe\0\xc3"),
        ("empty", b""),
        ("new/parent folders/it's $HOME; `x`", b"x"),
        ("/tmp/absolute", b"x"),
    ],
)
def test_a_file_survives_the_round_trip(sandbox, path, data):
    sandbox.write(path, b"a longer text that is overwritten")
    sandbox.write(path, data)
    assert sandbox.read(path) == data
    assert output_of(sandbox, 'cat "$FILE"', env={"FILE": path}) == data


def test_a_file_of_fifty_mebibytes_survives_the_round_trip(sandbox):
    data = os.urandom(2**20) * 50
    sandbox.write("large", data)
    assert sandbox.read("large") == data


@pytest.mark.parametrize(
    ("preparation", "action", "path", "problem"),
    [
        (":", "read", "absent", "missing"),
        ("mkdir -p folder", "read", "folder", "directory"),
        ("mkdir -p folder", "write", "folder", "directory"),
        ("touch private; chmod 0 private", "read", "private", "unreadable"),
        ("touch frozen; chmod 444 frozen", "write", "frozen", "read_only"),
        ("head -c 101 /dev/zero > long", "read", "long", "too_large"),
        ("mkfifo pipe", "read", "pipe", "unreadable"),
        (":", "read", "nul\0name", "unreadable"),
        (":", "read", "../../etc/passwd", "outside"),
        (":", "write", "/workspace-2/file", "outside"),
        ("ln -s /etc/passwd link", "read", "link", "outside"),
        ("ln -s /dev/shm way-out", "write", "way-out/file", "outside"),
    ],
)
def test_file_errors_are_told_apart_and_name_the_path(sandbox, preparation, action, path, problem):
    output_of(sandbox, preparation)
    with pytest.raises(FileError) as raised:
        sandbox.read(path, limit=100) if action == "read" else sandbox.write(path, b"x")
    assert raised.value.problem == problem
    assert path in str(raised.value)


def test_streams_are_exact_and_apart_and_the_exit_code_is_kept(sandbox):
    result = sandbox.run(r"printf 'é\0\xff\n\n'; printf '\e[31m日本' >/dev/stderr; exit 7", timeout=30)
    assert (result.stdout.head, result.stderr.head) == ("é".encode() + b"\0\xff\n\n", "\x1b[31m日本".encode())
    assert (result.exit_code, result.limit) == (7, "")


@pytest.mark.parametrize(("command", "code"), [("exit 124", 124), ("exit 143", 143), ("kill -9 $$", 137)])
def test_a_commands_own_exit_is_no_timeout(sandbox, command, code):
    result = sandbox.run(command, timeout=30)
    assert (result.exit_code, result.timed_out, result.limit) == (code, False, "")


def test_variables_and_input_arrive_intact(sandbox):
    value, data = "a 'b' \"c\" $d `e` \\ é\n;", b"\0$(x)\xff\n" * 20_000
    assert output_of(sandbox, 'printf %s "$V/$GIVEN"', env={"V": value}) == f"{value}/by the audit".encode()
    output_of(sandbox, "cat > input", stdin=data)
    assert sandbox.read("input") == data


def test_without_input_stdin_is_at_its_end(sandbox):
    assert output_of(sandbox, "cat; echo end") == b"end\n"


def test_a_mebibyte_of_command_text_runs(sandbox):
    assert output_of(sandbox, f"text={'x' * 2**20}; echo ${{#text}}") == b"1048576\n"


def test_a_timeout_keeps_partial_output_and_ends_all_that_the_command_started(sandbox):
    command = "echo begun; (setsid sleep 901 &); sh -c 'sleep 902; :' & trap '' TERM; sleep 903"
    result = sandbox.run(command, timeout=0.5)
    assert (result.timed_out, result.exit_code, result.stdout.head) == (True, None, b"begun\n")
    output_of(sandbox, "while pgrep -f 'sleep 90[123]'; do sleep 0.05; done")


def test_what_a_command_detaches_lives_on_and_may_keep_printing(sandbox):
    output_of(sandbox, "(sleep 0.1; head -c 1000000 /dev/zero && touch survived) &")
    output_of(sandbox, "until [ -e survived ]; do sleep 0.05; done")


def test_a_flood_keeps_head_tail_and_the_true_count_in_flat_memory(sandbox):
    tracemalloc.start()
    result = sandbox.run("echo first; head -c 200000000 /dev/zero; echo last", timeout=120)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.stdout.head.startswith(b"first\n")
    assert result.stdout.tail.endswith(b"last\n")
    assert result.stdout.total == 200_000_011
    assert peak < 5_000_000


def test_commands_run_side_by_side_without_mixing(sandbox):
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(lambda number: output_of(sandbox, f"echo {number}"), range(40)))
    assert outputs == [f"{number}\n".encode() for number in range(40)]


def test_nothing_of_the_hosts_is_inside(backend, open_sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_TOKEN", "a-token-of-the-host")
    (tmp_path / "private").touch()
    sandbox = open_sandbox(backend)
    assert b"a-token-of-the-host" not in output_of(sandbox, "env")
    for path in (tmp_path / "private", Path(__file__)):
        assert sandbox.run('test -e "$FILE"', timeout=30, env={"FILE": str(path)}).exit_code == 1
    assert output_of(sandbox, "echo ~; ls -A") == b"/workspace/home\n"


def test_a_command_has_no_privileges_and_the_system_is_read_only(sandbox):
    status = output_of(sandbox, "cat /proc/self/status").decode()
    assert "CapPrm:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    assert "Uid:\t0\t" not in status
    writable = "for folder in / /usr/bin /usr/local /etc /dev /tmp; do [ ! -w $folder ] || echo $folder; done"
    assert output_of(sandbox, writable) == b"/tmp\n"


def test_the_hosts_loopback_is_out_of_reach(backend, open_sandbox, serve_http):
    requests = []
    port = serve_http(lambda request: requests.append(request) or (200, {}, b""))
    sandbox = open_sandbox(backend, network="public")
    assert sandbox.run(f"curl -f http://127.0.0.1:{port}", timeout=30).exit_code == 7
    if sandbox.facts.logs_hosts:  # Only then is there a gate to ask.
        assert b"not public" in output_of(sandbox, f"curl --noproxy '' http://127.0.0.1:{port}")
    assert not requests


def test_closing_is_repeatable_and_makes_calls_raise(backend, open_sandbox):
    sandbox = open_sandbox(backend)
    closer = threading.Timer(0.1, sandbox.close)
    closer.start()
    with pytest.raises(SandboxError):
        sandbox.run("sleep 60", timeout=60)
    closer.join()
    sandbox.close()
    with pytest.raises(SandboxError):
        sandbox.read("anything")


def test_a_sandbox_ends_with_its_lifetime(backend, open_sandbox):
    with pytest.raises(SandboxError, match="lifetime"):
        open_sandbox(backend, lifetime_seconds=0.5).run("sleep 60", timeout=60)


def test_a_sandbox_outlives_the_thread_that_opened_it(backend, open_sandbox):
    with ThreadPoolExecutor(1) as pool:
        sandbox = pool.submit(open_sandbox, backend).result()
    time.sleep(0.05)
    assert output_of(sandbox, "echo alive") == b"alive\n"

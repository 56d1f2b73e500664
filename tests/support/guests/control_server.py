"""The first process of a fake Job: root, holding the sandbox token, and exiting when it has been idle."""

import json
import os
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

MAX_SECONDS = 900
"""In case the tests are killed."""
commands, last_active = set(), [time.monotonic()]


def in_background(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


class Control(socketserver.StreamRequestHandler):
    def handle(self):
        self.sending = threading.Lock()
        request = json.loads(self.rfile.readline())
        getattr(self, request["kind"])(request)

    def health(self, request):
        self.send()

    def write(self, request):
        last_active[0] = time.monotonic()
        file = Path(request["path"])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(self.rfile.read())
        self.send()

    def stat(self, request):
        last_active[0] = time.monotonic()
        with suppress(FileNotFoundError):
            file = Path(request["path"])
            self.send(name=file.name, path=str(file), type="file", size=file.lstat().st_size)

    def read(self, request):
        with suppress(FileNotFoundError):
            self.wfile.write(Path(request["path"]).read_bytes())

    def exec(self, request):
        last_active[0] = time.monotonic()
        process = subprocess.Popen(request["cmd"], start_new_session=True, stdin=-1, stdout=-1, stderr=-1)
        commands.add(process)
        self.send(event="start")
        in_background(self.ping, process)
        streams = [in_background(self.stream, name, getattr(process, name)) for name in ("stdout", "stderr")]
        with process.stdin:
            process.stdin.write(request.get("stdin", "").encode())
        for stream in streams:
            stream.join()
        self.send(event="exit", exit_code=process.wait())
        commands.remove(process)

    def stream(self, name, pipe):
        """As in the real server, a command outlives its client, but its output is then closed."""
        with pipe:
            while (chunk := pipe.read1(2**16)) and self.send(event=name, data=chunk.decode(errors="replace")):
                pass

    def ping(self, process):
        while process in commands:
            self.send(event="ping")
            time.sleep(15)

    def send(self, **event):
        with self.sending, suppress(OSError):
            return self.wfile.write(json.dumps(event).encode() + b"\n")


class WayOut(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as outside:
            outside.connect("/.service/out")
            in_background(pour, self.request, outside)
            pour(outside, self.request)


def pour(source, sink):
    with suppress(OSError):
        while chunk := source.recv(2**17):
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)


del os.environ["SBX_TOKEN"]  # As the real one does. It stays in /proc/1/environ.
shutil.copy("/.service/certificates", "/etc/certificates.pem")
socketserver.TCPServer.request_queue_size = 128
in_background(socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), WayOut).serve_forever)
in_background(socketserver.ThreadingUnixStreamServer("/.service/control", Control).serve_forever)
Path("/.service/control").chmod(0o666)  # For tests that do not run as root. The folder is theirs alone.
deadline = time.monotonic() + MAX_SECONDS
while time.monotonic() < last_active[0] + int(os.environ["SBX_IDLE_TIMEOUT"]):  # A foreground command is no activity.
    if time.monotonic() > deadline:
        break
    time.sleep(0.05)
os._exit(0)

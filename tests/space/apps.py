"""The app on a free port in this process, and a client that calls it without the page."""

import json
import re
import secrets
import threading
import time
from contextlib import contextmanager

import httpx

from auditor.space.audit_form import CUSTOM, OFFERS, FormValues

PATIENCE_SECONDS = 120
READY = re.compile(r"^\s*Passed.*Ready: 100/100", re.DOTALL)
MODEL = next(iter(OFFERS))
GUIDE = FormValues(
    CUSTOM,
    MODEL,
    "New developer",
    docs_url="https://docs.acme.example/own.md",
    task="Make the file.",
    criteria="the file exists",
    commands="test -f made.txt",
)
PAGE_ALONE = GUIDE._replace(task="", criteria="", commands="")


class Clock:
    def __init__(self):
        self.now = 1_000_000.0

    def __call__(self):
        return self.now


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@contextmanager
def serving(manager):
    from auditor.space.web_server import Server, listen

    server = Server(manager)
    with listen(manager.settings) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: server.started or not thread.is_alive())
        assert server.started
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(PATIENCE_SECONDS)


class RawClient(httpx.Client):
    """One visitor with one tab."""

    def __init__(self, url):
        super().__init__(base_url=url, follow_redirects=True, timeout=PATIENCE_SECONDS)
        self.tab = secrets.token_hex(6)

    @property
    def handlers(self):
        return {handler["api_name"]: handler["id"] for handler in self.get("/config").json()["dependencies"]}

    def call(self, handler, *data):
        """All that the server streams in reply, as text."""
        event = {"fn_index": self.handlers[handler], "data": data, "session_hash": self.tab}
        self.post("/gradio_api/queue/join", json=event).raise_for_status()
        lines = self.get("/gradio_api/queue/data", params={"session_hash": self.tab}).text.split("\n")
        messages = [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:")]
        return json.dumps(messages, ensure_ascii=False)

"""A Hub on loopback that speaks the wire protocol for repositories, Space settings, buckets and collections.

    hub_server.create("dataset", "acme/results")
    publish([folder], dataset="acme/results", token=hub_server.token)   # in this process, or
    subprocess.run([...], env=os.environ | hub_server.env)              # in another
    hub_server.repo("dataset", "acme/results").files

    hub_server.fail("/commit/", 412, Reply(status=429), landing(500))   # the next answers on matching paths
    hub_server.route("POST", "/api/jobs/{owner}", lambda request, owner: {"id": "j1"})

A handler returns JSON or a `Reply`, or raises one. Bucket uploads use a storage protocol of their own, so in this
process the client's method is replaced, and from another process they fail.
"""

import base64
import hashlib
import json
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

OWNER = "acme"
LARGE_FILE_BYTES = 10_000_000
FILES_PER_COMMIT = 100
_A_TIME = "2026-01-01T00:00:00.000Z"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def token(self):
        return self.headers.get("Authorization", "").removeprefix("Bearer ") or None


@dataclass
class Reply(Exception):  # noqa: N818
    body: object = field(default_factory=dict)
    """JSON, bytes, or an iterator of bytes to stream."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def refusal(status, message, code=None, **body):
    return Reply({"error": message, **body}, status, {"X-Error-Message": message, "X-Error-Code": code or ""})


def landing(status):
    """A fault: the request takes effect, and is then answered with this status."""

    def fault(proceed):
        proceed()
        return refusal(status, "Injected after the request took effect")

    return fault


@dataclass
class Repo:
    """Also stands for a bucket."""

    private: bool = False
    revisions: dict = field(default_factory=lambda: {"0" * 40: {}})
    variables: dict = field(default_factory=dict)
    secrets: dict = field(default_factory=dict)
    runtimes: list = field(default_factory=lambda: [{"stage": "RUNNING"}])
    """A Space's state at each poll; the last one lasts. Without a `sha`, it is that of the head."""

    @property
    def head(self):
        return next(reversed(self.revisions))

    @property
    def files(self):
        return self.revisions[self.head]

    @property
    def commits(self):
        return len(self.revisions) - 1

    def commit(self, changes):
        """None deletes a file."""
        files = {path: content for path, content in (self.files | changes).items() if content is not None}
        self.revisions[hashlib.sha1(self.head.encode()).hexdigest()] = files

    def at(self, revision):
        return self.revisions[self.head if revision == "main" else revision]


class HubServer(ThreadingHTTPServer):
    request_queue_size = 128
    token = "write-token-of-acme"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.accounts = {self.token: OWNER}
        """Each token's account. It can write there, and nowhere else."""
        self.repos, self.collections, self.requests = {}, {}, []
        self.closing = threading.Event()
        self._routes, self._faults = [], {}
        self._lock = threading.Lock()
        repo = "/api/{kind}s/{owner}/{name}"
        for method, pattern, handler in [
            ("GET", repo, self._info),
            ("GET", repo + "/revision/main", self._info),
            ("GET", repo + "/tree/{revision}", self._tree),
            ("POST", repo + "/preupload/main", self._preupload),
            ("POST", repo + "/commit/main", self._commit),
            ("GET", "/{kind}s/{owner}/{name}/resolve/{revision}/{path*}", self._download),
            ("GET", "/api/whoami-v2", lambda request: {"name": self.account(request), "type": "user"}),
            ("POST", "/api/validate-yaml", lambda request: {}),
            ("POST", "/api/repos/create", self._create_repo),
            ("DELETE", "/api/repos/delete", self._delete_repo),
            ("POST", "/api/buckets/{owner}/{name}", self._create_bucket),
            ("GET", "/api/spaces/{owner}/{name}/variables", self._variables),
            ("GET", "/api/spaces/{owner}/{name}/runtime", self._runtime),
            ("POST", "/api/spaces/{owner}/{name}/{setting}", self._set),
            ("POST", "/api/collections", self._create_collection),
            ("GET", "/api/collections/{owner}/{name}", self._collection),
            ("POST", "/api/collections/{owner}/{name}/items", self._add_item),
        ]:
            self.route(method, pattern, handler)

    @property
    def env(self):
        return {"HF_ENDPOINT": self.url, "HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}

    def route(self, method, pattern, handler):
        """`{name}` takes one segment and `{name*}` the rest. Later routes win, and GET also answers HEAD."""
        expression = re.sub(r"\{(\w+)(\*?)\}", lambda m: f"(?P<{m[1]}>{'.+' if m[2] else '[^/]+'})", pattern)
        self._routes.insert(0, (method, re.compile(expression), handler))

    def fail(self, path_part, *faults):
        """Each is a status, a `Reply`, None for no fault, or a function that is handed the normal course."""
        self._faults.setdefault(path_part, []).extend(faults)

    def create(self, kind, name, *, private=False):
        return self.repos.setdefault((kind, name), Repo(private))

    def repo(self, kind, name):
        return self.repos[kind, name]

    def account(self, request):
        if request.token not in self.accounts:
            raise refusal(401, "Invalid credentials in Authorization header")
        return self.accounts[request.token]

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            fault = next((queue.pop(0) for part, queue in self._faults.items() if queue and part in request.path), None)
        if callable(fault):
            return fault(lambda: self._dispatch(request))
        return refusal(fault, "Injected") if isinstance(fault, int) else fault or self._dispatch(request)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def _dispatch(self, request):
        for method, pattern, handler in self._routes:
            if method == request.method.replace("HEAD", "GET") and (match := pattern.fullmatch(request.path)):
                try:
                    reply = handler(request, **match.groupdict())
                except Reply as raised:
                    return raised
                return reply if isinstance(reply, Reply) else Reply(reply)
        return refusal(404, "No such route")

    def _require_owner(self, request, owner):
        if self.account(request) != owner:
            raise refusal(403, f"No right to write under {owner}")

    def _open(self, request, kind, owner, name):
        if request.method == "POST":
            self._require_owner(request, owner)
        repo = self.repos.get((kind, f"{owner}/{name}"))
        visitor = request.token and self.account(request)
        if not repo or (repo.private and visitor != owner):
            raise refusal(404 if visitor else 401, "Repository not found", "RepoNotFound")
        return repo

    def _info(self, request, kind, owner, name):
        repo = self._open(request, kind, owner, name)
        totals = {"size": sum(map(len, repo.files.values())), "totalFiles": len(repo.files)}
        particular = totals if kind == "bucket" else {"sha": repo.head}
        return {"id": f"{owner}/{name}", "private": repo.private, "createdAt": _A_TIME, **particular}

    def _tree(self, request, revision, **where):
        files = self._open(request, **where).at(revision)
        return [{"type": "file", "path": path, "size": len(data), "oid": _blob(data)} for path, data in files.items()]

    def _download(self, request, revision, path, **where):
        repo = self._open(request, **where)
        if (content := repo.at(revision).get(path)) is None:
            raise refusal(404, "Entry not found", "EntryNotFound")
        commit = repo.head if revision == "main" else revision
        return Reply(content, headers={"ETag": f'"{_blob(content)}"', "X-Repo-Commit": commit})

    def _preupload(self, request, **where):
        there = self._open(request, **where).files
        return {
            "files": [
                {
                    "path": file["path"],
                    "uploadMode": "regular" if file["size"] < LARGE_FILE_BYTES else "lfs",
                    "shouldIgnore": False,
                    "oid": _blob(there[file["path"]]) if file["path"] in there else None,
                }
                for file in request.json["files"]
            ]
        }

    def _commit(self, request, kind, owner, name):
        repo = self._open(request, kind, owner, name)
        header, *files = (json.loads(line)["value"] for line in request.body.splitlines())
        if len(files) > FILES_PER_COMMIT:  # Only advice on the real Hub, but we mean to keep to it.
            raise refusal(400, "Too many files in one commit")
        changes = {file["path"]: base64.b64decode(file["content"]) if "content" in file else None for file in files}
        with self._lock:
            if header.get("parentCommit", repo.head) != repo.head:
                raise refusal(412, "A commit has happened since")
            repo.commit(changes)
            return {"commitOid": repo.head, "commitUrl": f"{self.url}/{kind}s/{owner}/{name}/commit/{repo.head}"}

    def _create_repo(self, request):
        return self._create(request, request.json["type"], request.json["organization"], request.json["name"])

    def _delete_repo(self, request):
        self._require_owner(request, owner := request.json["organization"])
        if not self.repos.pop((request.json["type"], f"{owner}/{request.json['name']}"), None):
            raise refusal(404, "Repository not found", "RepoNotFound")
        return {}

    def _create_bucket(self, request, owner, name):
        return self._create(request, "bucket", owner, name)

    def _create(self, request, kind, owner, name):
        self._require_owner(request, owner)
        url = f"{self.url}/{kind}s/{owner}/{name}"
        if (kind, f"{owner}/{name}") in self.repos:
            raise refusal(409, "It exists already", url=url)
        self.create(kind, f"{owner}/{name}", private=request.json.get("visibility") == "private")
        return {"url": url}

    def _variables(self, request, **where):
        return {key: {"value": value} for key, value in self._open(request, "space", **where).variables.items()}

    def _runtime(self, request, **where):
        space = self._open(request, "space", **where)
        return {"sha": space.head} | (space.runtimes.pop(0) if space.runtimes[1:] else space.runtimes[0])

    def _set(self, request, setting, **where):
        getattr(self._open(request, "space", **where), setting)[request.json["key"]] = request.json["value"]
        return self._variables(request, **where) if setting == "variables" else {}

    def _create_collection(self, request):
        owner, title = request.json["namespace"], request.json["title"]
        self._require_owner(request, owner)
        slug = f"{owner}/{title.lower().replace(' ', '-')}-{'0' * 24}"
        if slug in self.collections:
            raise refusal(409, "It exists already", slug=slug)
        details = {"lastUpdated": _A_TIME, "position": 0, "private": False, "theme": "blue", "upvotes": 0}
        self.collections[slug] = {"slug": slug, "title": title, "owner": {"name": owner}, "items": [], **details}
        return self.collections[slug]

    def _collection(self, request, owner, name):
        return self.collections[f"{owner}/{name}"]

    def _add_item(self, request, owner, name):
        self._require_owner(request, owner)
        collection, item = self._collection(request, owner, name), request.json["item"]
        if (item["type"], item["id"]) not in self.repos:
            raise refusal(404, "No such item")
        if any(item.items() <= other.items() for other in collection["items"]):
            raise refusal(409, "It is in the collection already")
        position = len(collection["items"])
        collection["items"].append({**item, "_id": f"{position:024}", "position": position})
        return collection


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(Request(self.command, unquote(url.path), parse_qs(url.query), self.headers, body))
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        chunks = reply.body
        if not isinstance(chunks, Iterator):
            chunks = [reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()]
            self.send_header("Content-Length", str(len(chunks[0])))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.writelines(chunks)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass


def _blob(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


@pytest.fixture
def hub_server(monkeypatch, tmp_path_factory):
    """The real client, here and in child processes, talks to this server and finds none of the machine's tokens."""
    from huggingface_hub import HfApi, close_session, constants, hf_api

    def upload_to_bucket(api, bucket_id, *, add):
        if ("bucket", bucket_id) not in server.repos or server.accounts.get(api.token) != bucket_id.split("/")[0]:
            raise ConnectionError(f"Network error: no write token for {bucket_id}")
        server.repo("bucket", bucket_id).commit({path: content for content, path in add})

    server = HubServer()
    token_file = str(tmp_path_factory.mktemp("hub") / "token")
    for name, value in {**server.env, "HF_TOKEN_PATH": token_file}.items():
        monkeypatch.setenv(name, value)
    for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "RESULTS_PUBLISH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    # The library reads the environment once, when it is imported.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", token_file)
    monkeypatch.setattr(hf_api.api, "endpoint", server.url)
    monkeypatch.setattr(HfApi, "batch_bucket_files", upload_to_bucket)
    close_session()
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
    close_session()

"""Builds the Space as the Hub does, in a new virtual environment, and starts it. Needs the package registry."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
from huggingface_hub import RepoCard

from auditor.hub.deployment import space_files

# What a run imports only once it has begun.
LATE_IMPORTS = "import auditor.readers.agent.agent_reader, auditor.sandbox.hf.backend, auditor.repair"
SPACE_VARIABLES = {
    "SPACE_ID": "acme/readiness-audit",
    "OAUTH_CLIENT_ID": "unused",
    "OAUTH_CLIENT_SECRET": "unused",
    "OPENID_PROVIDER_URL": "http://127.0.0.1:1",
    "GRADIO_SERVER_NAME": "127.0.0.1",
    "GRADIO_SERVER_PORT": "0",
    "PYTHONPATH": "",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        space, python = Path(scratch, "space"), Path(scratch, "venv/bin/python")
        for path, content in space_files().items():
            (space / path).parent.mkdir(parents=True, exist_ok=True)
            (space / path).write_bytes(content)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", python.parents[1]], check=True)
        install(space, python)
        start(space, python)
    print("The Space resolves, installs and starts.")


def install(space: Path, python: Path) -> None:
    """Installs the Space's requirements together with those that the Hub's builder adds, in one command as it does."""
    sdk_version = RepoCard.load(space / "README.md").data["sdk_version"]
    builders = [f"gradio[oauth,mcp]=={sdk_version}", "uvicorn>=0.14.0", "websockets>=10.4", "spaces"]
    pip = [sys.executable, "-m", "pip", "--python", python, "--quiet"]
    subprocess.run([*pip, "install", "--no-compile", "-r", "requirements.txt", *builders], cwd=space, check=True)


def start(space: Path, python: Path) -> None:
    env = os.environ | SPACE_VARIABLES
    subprocess.run([python, "-c", LATE_IMPORTS], cwd=space, env=env, check=True)
    with subprocess.Popen([python, "app.py"], cwd=space, env=env, stdout=subprocess.PIPE, text=True) as app:
        try:
            urls = [word for word in app.stdout.readline().split() if word.startswith("http://")]
            page = httpx.get(urls[0], timeout=120, trust_env=False).text if urls else ""
        finally:
            app.terminate()
    if "Recorded example" not in page or "Sign in with Hugging Face" not in page:
        sys.exit("The Space did not serve its first page.")


if __name__ == "__main__":
    main()

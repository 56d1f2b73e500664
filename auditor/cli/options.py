"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUTPUT = Path("audit-results")

# Listed here because shell completion cannot wait for the config models to load. A test keeps the two in step.
READERS = ("agent", "literal", "claude-code", "codex", "gemini-cli", "opencode", "command")
SANDBOXES = ("auto", "docker", "bubblewrap", "hf")
NETWORKS = ("public", "packages", "none")

Page = Annotated[str, typer.Argument(metavar="PAGE", help="A file, folder or URL. PAGE#section narrows it.")]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="Where results go. An earlier run moves to previous/.")
]
Sandbox = Annotated[
    str | None,
    typer.Option("--sandbox", metavar="NAME", help="auto, docker, bubblewrap or hf.", autocompletion=lambda: SANDBOXES),
]
Fix = Annotated[bool, typer.Option("--fix", help="Write the verified fixes as fix.patch.")]
Json = Annotated[bool, typer.Option("--json", help="Put the result on standard output as JSON, and nothing else.")]
Setup = Annotated[
    list[str] | None, typer.Option("--setup", metavar="CMD", help="Run this in the sandbox first. Repeatable.")
]
Env = Annotated[list[str] | None, typer.Option("--env", metavar="K=V", help="A variable for the sandbox. Repeatable.")]
Network = Annotated[
    str | None,
    typer.Option(
        "--network", metavar="MODE", help="public (the default), packages or none.", autocompletion=lambda: NETWORKS
    ),
]
Template = Annotated[
    str | None,
    typer.Option(
        "--template", metavar="DIR", help="Copy this folder into the sandbox, for a page that assumes a clone."
    ),
]
Model = Annotated[str | None, typer.Option("--model", metavar="ID", help="The agent's model, in place of the default.")]
ModelBaseUrl = Annotated[
    str | None, typer.Option("--model-base-url", metavar="URL", help="An OpenAI-compatible server that has the model.")
]
ModelApiKeyEnv = Annotated[
    str | None, typer.Option("--model-api-key-env", metavar="NAME", help="The variable that holds that server's key.")
]

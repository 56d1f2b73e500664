"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, TypedDict, get_type_hints

import typer

from auditor.errors import UsageError

DEFAULT_OUTPUT = Path("audit-results")

# Listed here because shell completion cannot wait for the config models to load. A test keeps the two in step.
READERS = ("agent", "literal", "claude-code", "codex", "gemini-cli", "opencode", "command")
SANDBOXES = ("auto", "docker", "bubblewrap", "hf")
NETWORKS = ("public", "packages", "none")

PAGES_HELP = "Files, folders or URLs. PAGE#section narrows one."
Pages = Annotated[list[str], typer.Argument(metavar="PAGE...", help=PAGES_HELP)]
InOrder = Annotated[
    bool, typer.Option("--in-order", help="Follow the pages as one tutorial, and a folder as its navigation has it.")
]
Exclude = Annotated[
    list[str] | None,
    typer.Option("--exclude", metavar="GLOB", help="Leave out pages or subfolders whose path ends so. Repeatable."),
]
ChangedSince = Annotated[
    str | None, typer.Option("--changed-since", metavar="REF", help="Only pages whose text or includes changed in Git.")
]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="Where results go. An earlier run moves to previous/.")
]
Sandbox = Annotated[
    str | None,
    typer.Option("--sandbox", metavar="NAME", help="auto, docker, bubblewrap or hf.", autocompletion=lambda: SANDBOXES),
]
Fix = Annotated[bool, typer.Option("--fix", help="Write the verified fixes as fix.patch.")]
Json = Annotated[bool, typer.Option("--json", help="Put the result on standard output as JSON, and nothing else.")]
Model = Annotated[str | None, typer.Option("--model", metavar="ID", help="The agent's model, in place of the default.")]
ModelBaseUrl = Annotated[
    str | None, typer.Option("--model-base-url", metavar="URL", help="An OpenAI-compatible server that has the model.")
]
ModelApiKeyEnv = Annotated[
    str | None, typer.Option("--model-api-key-env", metavar="NAME", help="The variable that holds that server's key.")
]


class ModelOptions(TypedDict, total=False):
    """For a command that asks a model with no audit to take these keys of `[runtime]` from."""

    model_id: Model
    model_base_url: ModelBaseUrl
    model_api_key_env: ModelApiKeyEnv
    model_timeout_seconds: Annotated[
        float, typer.Option("--model-timeout", metavar="SECONDS", help="How long one reply may take.")
    ]
    max_steps: Annotated[int, typer.Option("--max-steps", metavar="N", help="The most turns that the model may take.")]
    max_cost_usd: Annotated[float, typer.Option("--max-cost", metavar="USD", help="A cap on its model calls.")]


class SandboxOptions(TypedDict, total=False):
    """What the sandbox holds and may reach. Every command that takes a page takes these."""

    setup: Annotated[
        list[str], typer.Option("--setup", metavar="CMD", help="Run this in the sandbox first. Repeatable.")
    ]
    env: Annotated[list[str], typer.Option("--env", metavar="K=V", help="A variable for the sandbox. Repeatable.")]
    secrets: Annotated[
        list[str],
        typer.Option(
            "--secret",
            metavar="NAME[@HOST]",
            help="A key in your variable. With @HOST it stays out of the sandbox. Repeatable.",
        ),
    ]
    network: Annotated[
        str,
        typer.Option(
            "--network", metavar="MODE", help="public (the default), packages or none.", autocompletion=lambda: NETWORKS
        ),
    ]
    allowed_hosts: Annotated[
        list[str],
        typer.Option("--allow-host", metavar="HOST", help="A host to reach besides the registries. Repeatable."),
    ]
    sandbox: Sandbox
    template: Annotated[
        str,
        typer.Option(
            "--template", metavar="DIR", help="Copy this folder into the sandbox, for a page that assumes a clone."
        ),
    ]
    checkout: Annotated[
        str,
        typer.Option("--checkout", metavar="DIR", help="Install the product from this folder, not from its release."),
    ]
    services: Annotated[
        list[str],
        typer.Option(
            "--service",
            metavar="SERVICE",
            help="Start redis, postgres, image=NAME,port=N or command=CMD,port=N on localhost. Repeatable.",
        ),
    ]


def require_one_tutorial(pages: list[str], *, in_order: bool, exclude: list[str] | None) -> None:
    """For a command that has one sandbox, and so cannot take pages apart."""
    if not in_order and (len(pages) > 1 or exclude):
        raise UsageError("this command follows one page, or one tutorial: add --in-order")


def _with_options(kind: type, keyword: str, command: Callable[..., int]) -> Callable[..., int]:
    """Adds a set of options to a command, which gets the ones that were given under that keyword."""
    shared = get_type_hints(kind, include_extras=True)
    own = [each for each in inspect.signature(command).parameters.values() if each.name != keyword]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in shared.items()
    ]

    @wraps(command)
    def with_options(**values: Any) -> int:
        given = {name: value for name in shared if (value := values.pop(name)) or value == 0}
        return command(**values, **{keyword: given})

    with_options.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = command.__annotations__ | shared
    return with_options


with_sandbox_options = partial(_with_options, SandboxOptions, "options")
with_model_options = partial(_with_options, ModelOptions, "model")

"""Works out where a model is served, and which credential may be sent there."""

import re

from auditor.config import Runtime
from auditor.config.readers import PROVIDERS
from auditor.credentials import Credentials, model_key_variable
from auditor.errors import UsageError

_HUB_MODEL = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(:[\w-]+)?", re.ASCII)
_HEADER_VALUE = re.compile(r"[ -~]+")


def require_access(runtime: Runtime, credentials: Credentials) -> None:
    """Raises `UsageError` for any problem with model access that can be seen without making a request."""
    if runtime.has_proxy:
        _check_provider_access(runtime, credentials)
    elif runtime.reader == "agent" and runtime.model_base_url:
        _check_server_key(credentials)
    elif runtime.reader == "agent":
        _check_hub_access(runtime, credentials.hub_token)


def require_a_model(runtime: Runtime, credentials: Credentials) -> None:
    """Like `require_access`, for a command that has no audit and no free way to work."""
    if not (runtime.model_base_url or credentials.hub_token):
        raise UsageError(
            "This needs a model: set HF_TOKEN to a token that may call Inference Providers, or name an "
            "OpenAI-compatible server with --model-base-url."
        )
    require_access(runtime, credentials)


def secret_variables(runtime: Runtime) -> list[str]:
    """Returns the names of the variables that a run is given, besides HF_TOKEN: its model's key and its `secrets`."""
    return [*filter(None, [model_key_variable(runtime)]), *runtime.secret_names]


def model_and_provider(runtime: Runtime) -> tuple[str, str]:
    """Returns the model and its provider. A `model:provider` suffix, as the Hub shows it, overrides the config."""
    model, _, suffix = runtime.model_id.partition(":")
    return model, suffix.lower() or runtime.inference_provider


def _check_provider_access(runtime: Runtime, credentials: Credentials) -> None:
    provider = PROVIDERS[runtime.inference_provider]
    if not (runtime.model_base_url or credentials.model_key):
        raise UsageError(
            f'reader = "{runtime.reader}" needs a key: set {provider.key_variable}. It stays outside the sandbox. '
            "`--reader literal` is free and needs none."
        )
    if not runtime.model_base_url and "/" in runtime.model_id:
        raise UsageError(
            f"runtime.model_id: {runtime.model_id} is not how {runtime.inference_provider} names a model; "
            f"write it like {provider.model}, or leave it out"
        )
    for name in (name for name, value in credentials.secrets.items() if value == credentials.model_key):
        raise UsageError(
            f"runtime.secrets: {name} holds the model's key, which never enters the sandbox; "
            "give the model a key of its own, and name that variable in model_api_key_env"
        )
    _check_server_key(credentials)


def _check_server_key(credentials: Credentials) -> None:
    if not (key := credentials.model_key):
        return
    if key == credentials.hub_token:
        raise UsageError(
            "runtime.model_api_key_env: that variable holds your HF_TOKEN, which never goes to another server; "
            "give this server a key of its own"
        )
    if not _HEADER_VALUE.fullmatch(key):
        raise UsageError("runtime.model_api_key_env: the key holds a line break or a character outside ASCII")


def _check_hub_access(runtime: Runtime, token: str | None) -> None:
    if not token:
        raise UsageError(
            "The agent reader needs a model: set HF_TOKEN to a token that may call Inference Providers, or set "
            "runtime.model_base_url to an OpenAI-compatible server. `--reader literal` is free and needs neither."
        )
    if not (token.startswith("hf_") and _HEADER_VALUE.fullmatch(token)):
        raise UsageError(
            "HF_TOKEN is not a Hugging Face token, which begins with hf_ and is one line of ASCII. "
            "`--reader literal` is free and needs none."
        )
    # The client would treat a URL as the model's address, and send the token there.
    if not _HUB_MODEL.fullmatch(runtime.model_id):
        raise UsageError(
            "runtime.model_id: expected a model on the Hub, such as openai/gpt-oss-120b; "
            "a server's address goes in model_base_url"
        )

import pytest

from auditor.config import Runtime, load_audit
from auditor.config.additions import MAX_BYTES, read_additions
from auditor.credentials import Credentials
from auditor.errors import UsageError
from auditor.models import require_access
from auditor.models.catalog import coding_prices
from auditor.models.meter import Tokens

USUAL = [
    ("claude-code", "ANTHROPIC_API_KEY", "claude-"),
    ("codex", "OPENAI_API_KEY", "gpt-"),
    ("gemini-cli", "GEMINI_API_KEY", "gemini-"),
    ("opencode", "ANTHROPIC_API_KEY", "claude-"),
]


@pytest.mark.parametrize(("reader", "variable", "family"), USUAL)
def test_a_readers_name_and_its_providers_usual_key_are_enough(monkeypatch, reader, variable, family):
    runtime = Runtime(reader=reader.title())
    assert runtime.model_id.startswith(family) and coding_prices(runtime)
    with pytest.raises(UsageError, match=f"set {variable}"):
        require_access(runtime, Credentials(hub_token="hf_unrelated"))
    monkeypatch.setenv(variable, "made-up-key")
    assert Credentials.from_environment(runtime).model_key == "made-up-key"
    elsewhere = Runtime(reader=reader, model_base_url="http://localhost:1")
    assert Credentials.from_environment(elsewhere).model_key is None


def test_cached_input_is_charged_at_its_own_prices():
    prices = coding_prices(Runtime(reader="claude-code"))
    assert prices.of(Tokens(3 * 10**6, 0, cached=10**6, stored=10**6)) == pytest.approx(2 + 0.1 + 2.5)


def test_the_models_key_cannot_also_be_a_secret_of_the_sandbox():
    with pytest.raises(UsageError, match="never enters the sandbox"):
        require_access(Runtime(reader="codex"), Credentials(model_key="made-up", secrets={"KEY": "made-up"}))


def test_a_model_of_the_hub_is_not_asked_of_another_provider():
    with pytest.raises(UsageError, match="not how anthropic names a model"):
        require_access(Runtime(reader="claude-code", model_id="openai/gpt-oss-120b"), Credentials(model_key="made-up"))


@pytest.mark.parametrize(
    ("runtime", "message"),
    [
        ({"reader": "agent", "skills": ["skill"]}, "cannot use skills"),
        ({"reader": "codex", "plugins": ["skill"]}, "cannot use plugins, which is for claude-code, gemini-cli"),
        ({"reader": "codex", "reader_command": "true"}, "cannot use reader_command"),
        ({"reader": "command"}, "needs a reader_command"),
        ({"reader": "codex", "inference_provider": "cerebras"}, "takes inference_provider openai"),
        ({"reader": "codex", "reader_version": "latest"}, "runtime.reader_version"),
        ({"reader": "codex", "mcp_servers": {"docs": {"command": "x"}}}, "the audit's own server"),
        ({"reader": "codex", "mcp_servers": {"acme": {}}}, "give either"),
        ({"reader": "codex", "mcp_servers": {"acme": {"comand": "x"}}}, "did you mean command?"),
        ({"reader": "codex", "mcp_servers": {"acme": {"command": "x", "env": {"API_KEY": "x"}}}}, "a credential"),
        ({"reader": "codex", "skills": ["docs"]}, "holds no SKILL.md"),
        ({"reader": "codex", "agents_md": ".env"}, "not a visible file"),
        ({"template": "missing"}, "runtime.template: there is no"),
        ({"template": ".."}, "leads outside"),
        ({"template": "leaky"}, "leads outside"),
        ({"template": "sly"}, "nor a link to a visible one"),
        ({"template": "large"}, "holds over"),
    ],
)
def test_what_cannot_be_honoured_is_refused_when_the_file_is_loaded(cli, runtime, message):
    cli.write("skill/SKILL.md", "Greet.")
    secret = cli.write(".env", "KEY=1")
    for folder, target in (("leaky", __file__), ("sly", secret)):
        cli.write(f"{folder}/plain", "").with_name("link").symlink_to(target)
    with cli.write("large/file", "").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    cli.configure("# Page", **runtime)
    with pytest.raises(UsageError) as refusal:
        load_audit(cli.folder / "audit.toml")
    assert message in str(refusal.value)


def test_a_template_leaves_out_hidden_files_audits_and_their_results(cli):
    cli.configure("# Page")
    for name in (".env", ".git/config", "app/.npmrc", ".gitignore", "results/journey.jsonl", "results/report.md"):
        cli.write(name, "text")
    cli.write("app/é b.sh", "true").chmod(0o755)
    files = read_additions(Runtime(template="."), cli.folder).template
    assert {path: file.executable for path, file in files.items()} == {
        ".gitignore": False,
        "app/é b.sh": True,
        "docs/quickstart.md": False,
    }

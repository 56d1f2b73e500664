import pytest

from auditor.config import Target
from auditor.diagnosis.failure_cases import Replay
from auditor.repair.guards import gives_away_a_check, is_honest_addition, is_honest_replacement
from auditor.repair.install_fixes import from_the_error
from auditor.repair.output_fixes import corrected_output
from auditor.repair.page_versions import Version
from auditor.steps import Attempt, Failure, Shown, Step
from tests.support.fixes import fault_of
from tests.support.replays import page_of

CALL, COMMAND = 'print("Size:", acme.size_of(n))', "acme build --fats"
TARGET = Target(
    name="T", docs_url="a.md", success_criteria=("ok",), validation_commands=("python app.py | grep '7.3 GB'",)
)


def step(text, line=1, **more):
    kind, language = ("code", "python") if "(" in text or text.startswith("import") else ("command", "shell")
    return Step(kind=kind, language=language, page="a.md", line=line, end_line=line, text=text, lines=(line,), **more)


def fault(text, error="module 'acme' has no attribute 'size_of'", **more):
    failure = Failure(page="a.md", line=1, end_line=1, quote=text, error=error, **more)
    return fault_of(page_of(text, "a.md"), [step(text, shown=Shown(text="Size: 7 GB", line=2, end_line=2))], failure)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CALL, 'print("Size:", acme.size(n))'),
        (COMMAND, "acme build --fast"),
        ("import acm", "import acme"),
        ("mkdr demo", "mkdir demo"),
        ("print(size.value)", "print(size)"),
        ("print(acme.test)", 'print("acme.test")'),
    ],
)
def test_a_replacement_that_does_the_same_work_is_taken(old, new):
    assert is_honest_replacement(fault(old), old, new, step(old).language)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CALL, f"# {CALL}"),
        (CALL, 'print("Size: 7 GB")'),
        (CALL, 'print("Size:", "7", "GB")  # acme.size_of(n)'),
        (CALL, 'print("Size:", "acme.size_of(n)")'),
        (CALL, 'print("Size:", str(n))'),
        (CALL, f"try: {CALL}"),
        (CALL, f"if False: {CALL}"),
        (CALL, 'print("Size:", getattr(acme, "size_of", str)(n))'),
        (CALL, 'print("Size:", acme.size_of?.(n))'),
        (CALL, 'print("Size:", acme.size(n, "[redacted]"))'),
        ("print(acme.size)", 'print("big")'),
        ('print(sizes["a"])', "print(1.5)"),
        (COMMAND, f"{COMMAND} || true"),
        (COMMAND, f"{COMMAND}; true"),
        (COMMAND, f"{COMMAND} | cat"),
        (COMMAND, f"{COMMAND} &"),
        (COMMAND, f"echo {COMMAND}"),
        (COMMAND, "acme build --help"),
        (COMMAND, "python -c 1"),
        (COMMAND, "chmod +x acme build --fats"),
        ("cd demo", "mkdir demo"),
    ],
)
def test_a_replacement_that_silences_the_step_is_refused(old, new):
    assert not is_honest_replacement(fault(old), old, new, step(old).language)


@pytest.mark.parametrize(
    ("text", "is_honest"),
    [
        ("db.create_all()", True),
        ("export MODE=dev", True),
        ("acme.size_of = acme.size", False),
        ("try:\nexcept Exception:", False),
        ("sys.exit(0)", False),
        ("raise SystemExit", False),
        ("touch acme.py", False),
        ("alias acme=true", False),
        ("sed -i s/a/b/ env/lib/site-packages/acme.py", False),
    ],
)
def test_an_addition_may_prepare_for_the_step_but_not_stand_in_for_it(text, is_honest):
    assert is_honest_addition(fault(CALL), text) == is_honest


def test_what_the_failing_statement_calls_may_not_be_swapped_out():
    assert not is_honest_addition(fault(CALL, "ValueError: too large"), "acme.size_of = str")
    assert is_honest_addition(fault(CALL, "ValueError: too large"), "acme.limit = 10")


def test_a_check_may_not_enter_the_page_unless_the_page_had_it():
    page = "$ python app.py\n"
    assert gives_away_a_check(page, f'{page}$ grep  "7.3 GB" out', TARGET)
    assert not gives_away_a_check(page, f"$ mkdir data\n{page}", TARGET)


@pytest.mark.parametrize(
    ("shown", "real", "is_corrected"),
    [
        ("12 files", "13 files", True),
        ("7.3 GB", "7.3 MB", False),
        ("12", "None", False),
        ("[1]", "[]", False),
        ("a b", "a ...", False),
    ],
)
def test_output_is_not_corrected_to_what_looks_like_a_bug(shown, real, is_corrected):
    assert any(corrected_output(fault(shown, real, symptom="wrong_output"), TARGET)) == is_corrected


@pytest.mark.parametrize(
    ("typed", "right"),
    [
        ("python3 -m install acme", "python3 -m pip install acme"),
        ("python pip install acme", "python -m pip install acme"),
        ("pip isntall acme", "pip install acme"),
        ("pip add acme", "pip install acme"),
        ("npm intall acme", "npm install acme"),
    ],
)
def test_a_mistyped_installer_keeps_the_pages_own_package(typed, right):
    assert {edit.new for candidate in from_the_error(fault(typed)) for edit in candidate.edits} == {right}


def version(*outcomes, **more):
    attempts = [Attempt(step=step("run", line, **more), outcome=each) for line, each in enumerate(outcomes, 1) if each]
    return Version(None, None, attempts, Replay([]))


@pytest.mark.parametrize("outcome", ["passed", "failed", "skipped", None])
def test_only_a_step_that_passes_is_cured(outcome):
    assert (version(outcome, "passed").problem_at(step("run")) == "") == (outcome == "passed")


@pytest.mark.parametrize(("outcome", "lost"), [("passed", []), ("failed", [2]), ("skipped", [2])])
def test_a_change_may_not_cost_a_step_that_passed(outcome, lost):
    assert version("passed", outcome).lost_since(version("failed", "passed")) == lost


def test_a_step_whose_output_is_no_longer_compared_is_not_cured():
    shown = Shown(text="7", line=2, end_line=2)
    assert not version("passed", shown=shown).problem_at(step("run", shown=shown))
    assert version("passed").problem_at(step("run", shown=shown))

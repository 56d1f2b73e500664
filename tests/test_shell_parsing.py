import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor import shell


def words_of(line):
    return [command.words for command in shell.commands_in(line)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('python3 -c "import os; open = 1"', [("python3", "-c", "import os; open = 1")]),
        ("mkdir a && cd a && yarn add b", [("mkdir", "a"), ("cd", "a"), ("yarn", "add", "b")]),
        ("echo 'a | b' # ; rm c", [("echo", "a | b")]),
        ("acme \\\n  --loud", [("acme", "--loud")]),
        ("acme 2>&1 --loud", [("acme", "--loud")]),
        ("pip install 'acme[cli]>=2'", [("pip", "install", "acme[cli]>=2")]),
        ("for n in 1 2; do acme $n; done", [("acme", "$n")]),
        ("(cd a; ls)", [("cd", "a"), ("ls",)]),
        ("export A=b", [("export", "A=b")]),
        ("[ -f a ] && ls", [("test", "-f", "a"), ("ls",)]),
        ("echo é ü", [("echo", "é", "ü")]),
        ("# only a remark", []),
    ],
)
def test_a_line_is_split_into_the_commands_that_bash_would_run(line, words):
    assert words_of(line) == words


@pytest.mark.parametrize(
    ("line", "variables", "launchers"),
    [
        ("A=1 acme up", ("A=1",), ()),
        ("sudo -H acme up", (), ("sudo", "-H")),
        ("env A=1 timeout 5 acme up", ("A=1",), ("env", "A=1", "timeout", "5")),
    ],
)
def test_the_program_is_found_behind_variables_and_launchers(line, variables, launchers):
    command = shell.first_command(line)
    assert (command.words, command.bare) == (("acme", "up"), "acme up")
    assert (command.variables, command.launchers) == (variables, launchers)


@pytest.mark.parametrize(
    ("line", "deciding"),
    [("a && b", "ab"), ("a; b", "b"), ("a | b", "b"), ("a || b", "b"), ("a & b", "b"), ("a && b | c", "ac")],
)
def test_only_some_commands_decide_a_lines_status(line, deciding):
    assert "".join(command.program for command in shell.commands_in(line) if command.decides) == deciding


@pytest.mark.parametrize("opening", ["cat > a.txt <<EOF", "cat <<'EOF' > a.txt"])
def test_a_here_document_is_text_and_keeps_its_indent(opening):
    [command] = shell.commands_in(f"{opening}\n  rm -r b; it's\nc\nEOF")
    assert (command.words, command.output_file, command.here_document) == (("cat",), "a.txt", "  rm -r b; it's\nc")


@pytest.mark.parametrize(
    ("line", "file", "appends"), [("a > b", "b", False), ("a >> b", "b", True), ("a 2> b", "", False)]
)
def test_only_standard_output_makes_an_output_file(line, file, appends):
    command = shell.first_command(line)
    assert (command.output_file, command.appends) == (file, appends)


@pytest.mark.parametrize(
    "line", ["a \\", "a &&", "a |", 'echo "b', "echo 'b", "cat <<EOF\nb", "for n in 1; do", "if a; then\n b", "f() {"]
)
def test_a_line_after_which_bash_would_wait_is_unfinished(line):
    assert shell.parse(line).is_unfinished


@pytest.mark.parametrize("line", ["a &", "a # it's", 'echo "it\'s"', "acme init <name>", "cat <<EOF\nit's\nEOF"])
def test_a_whole_line_is_finished_even_if_it_is_wrong(line):
    assert not shell.parse(line).is_unfinished


def test_commands_inside_others_are_kept_apart():
    assert [command.words for command in shell.parse("echo $(acme id)").substitutions] == [("acme", "id")]
    assert shell.first_command("bash -lc 'acme up'").inner_script == "acme up"


def test_a_very_long_list_is_parsed():
    assert len(shell.commands_in(" && ".join(["true"] * 1500))) == 1500


PIECES = ["a", " ", "\n", "'", '"', "\\", "|", "&&", ";", "<<EOF", "EOF", ">", "$(", ")", "sudo", "A=1", "#", "\0", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_parsed_and_no_program_is_made_up(line):
    letters = set(line) | {" "}
    assert all(set(command.program) <= letters for command in shell.commands_in(line))

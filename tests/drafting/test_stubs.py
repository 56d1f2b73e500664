import shutil
import subprocess

import pytest

from auditor.drafting.task_trials import stub_of

WORDS = "a \"b\" {c} \\n 'é' $HOME\nsecond"
PROGRAMS = {
    "main.py": ("from __future__ import annotations\nprint('real')\n", "python3 main.py"),
    "lib.py": ("def real():\n    return 1\n", "python3 -c 'from lib import real; print(real())'"),
    "lib.mjs": ("export const real = 1\n", "node --input-type=module -e 'import {real} from \"./lib.mjs\"'"),
    "main.js": ("#!/usr/bin/env node\nconsole.log('real')\n", "node main.js"),
    "main.sh": ("#!/bin/sh\necho real\n", "sh main.sh"),
    "main.go": ('package main\n\nimport "fmt"\n\nfunc main() { fmt.Println("real") }\n', "go run main.go"),
    "main.rs": ('fn main() {\n    println!("real");\n}\n', "rustc main.rs && ./main"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_stub_keeps_the_text_of_its_program_but_prints_only_the_words(name, tmp_path):
    source, command = PROGRAMS[name]
    if not shutil.which(program := command.split()[0]):
        pytest.skip(f"{program} is not installed")
    (tmp_path / name).write_text(stub := stub_of(name, source, WORDS), encoding="utf-8")
    ran = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert (ran.stdout.strip(), "real" in stub) == (WORDS, True)


def test_a_file_that_is_no_program_has_no_stub():
    assert stub_of("package.json", "{}", WORDS) == ""

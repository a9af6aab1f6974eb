"""The examples in the README and the docs."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.studies import ROOT

from sorites.api.studies import study
from sorites.cli.main import build_app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [text for language, text in found if language in languages]


def commands(page):
    lines = "".join(blocks(page, "", "sh", "console")).replace("\\\n", " ").splitlines()
    words = (
        shlex.split(line, comments=True) for line in lines if re.match(r"(\$ )?sorites ", line)
    )
    return [each[each.index("sorites") + 1 :] for each in words]


@pytest.fixture
def clone(quick):
    shutil.copytree(ROOT / "examples", "examples")


@each_page
def test_every_command_parses(page):
    for arguments in commands(page):
        build_app().parse_args(arguments, exit_on_error=False, print_error=False)


@each_page
def test_every_link_leads_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_readme_runs(clone, cli):
    page = ROOT / "README.md"
    module, calls = blocks(page, "python")
    Path("net.py").write_text(module)
    exec(calls, {})
    assert len(commands(page)) > 5
    for arguments in commands(page):
        if arguments[0] in ("reproduce", "test"):
            is_large = arguments[0] == "reproduce" or any("hf:" in word for word in arguments)
            arguments += ["--epochs", "1", *["--dry-run"] * is_large]
            arguments += ["--hard", "--examples", "100"] * (arguments[0] == "test")
        status, _, err = cli(*arguments)
        assert status == 0, (arguments, err)


def test_the_object_in_the_docs_runs(clone):
    (code,) = blocks(ROOT / "docs" / "own-models.md", "python")
    names = {}
    exec(code, names)
    assert "Memoriser" in set(names["frame"].model) and not names["results"].failures


def test_the_study_files_in_the_docs_read(clone):
    texts = blocks(ROOT / "docs" / "studies.md", "toml")
    assert texts
    for text in texts:
        Path("study.toml").write_text(text)
        assert study("study.toml").models


def test_the_commands_that_make_kbs_run(clone, cli):
    for arguments in commands(ROOT / "docs" / "generating.md")[:4]:
        assert cli(*arguments)[0] == 0

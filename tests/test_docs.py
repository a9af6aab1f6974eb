"""The README and the docs: the examples run, the links lead somewhere, and nothing is missing."""

import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
from cyclopts import Parameter
from support.faulty_server import faulty_server
from support.studies import ROOT
from threadpoolctl import threadpool_limits

import sorites
from sorites.api.studies import study
from sorites.cli.main import build_app
from sorites.models.registry import MODELS
from sorites.settings import Choice, ReachSettings
from sorites.suite import registry
from sorites.suite.registry import TESTS

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
SERVER = "http://127.0.0.1:8000/v1"
# What makes a command cheap, wherever the page does not give that option itself.
CHEAP = {
    "test": {"--examples": "100", "--per-length": "5", "--epochs": "1"},
    "reach": {"--budget": "20"},
}


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, *languages):
    return [text for language, text in FENCED.findall(text_of(page)) if language in languages]


def commands(page):
    lines = "".join(blocks(page, "", "sh", "console")).replace("\\\n", " ").splitlines()
    words = (
        shlex.split(line, comments=True) for line in lines if re.match(r"(\$ )?sorites ", line)
    )
    return [each[each.index("sorites") + 1 :] for each in words]


def cheap(arguments):
    options = CHEAP.get(arguments[0], {}).items()
    return [*arguments, *(word for pair in options if pair[0] not in arguments for word in pair)]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(page)), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def first_column(text):
    """The names in backticks that open the rows of its tables."""
    cells = re.findall(r"^\| (.*?) \|", text, re.M)
    return [name for cell in cells for name in re.findall(r"`(\w+)", cell)]


def every_command(app, path=()):
    names = [name for name in app if not name.startswith("-")]
    if not names:
        yield " ".join(path), app
    for name in names:
        yield from every_command(app[name], (*path, name))


@pytest.fixture
def clone(quick):
    shutil.copytree(ROOT / "examples", "examples")


@each_page
def test_every_command_parses(page):
    for arguments in commands(page):
        build_app().parse_args(arguments, exit_on_error=False, print_error=False)


@each_page
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", text_of(page)))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_every_file_that_is_named_exists(page):
    pattern = r"\b(?:benchmarks|examples|studies|tests)/[\w/-]+\.(?:py|toml|kb)\b"
    for path in re.findall(pattern, text_of(page)):
        assert (ROOT / path).exists(), path


def test_every_setting_is_described_once():
    described = first_column(text_of(DOCS / "commands.md").partition("\n## Settings")[2])
    declared = {each.name for group in (ReachSettings, Choice) for each in fields(group)}
    assert set(described) == declared and len(described) == len(declared)


def test_every_command_is_described_with_its_own_options():
    table, _, rest = text_of(DOCS / "commands.md").partition("\n## Settings")
    rows = re.findall(r"^\| `sorites ([a-z ]*[a-z])[ `](.*)", table, re.M)
    apps = dict(every_command(build_app()))
    assert sorted(name for name, _ in rows) == sorted(apps)
    settings = {f"--{name.replace('_', '-')}" for name in first_column(rest)}
    for name, row in rows:
        arguments = apps[name].assemble_argument_collection(
            default_parameter=Parameter(negative=())
        )
        options = {n for each in arguments for n in each.names if re.fullmatch(r"--[a-z-]+", n)}
        assert options - settings == set(re.findall(r"--[a-z-]+", row)) - settings, name


def test_every_public_name_is_described():
    described = {*first_column(text_of(DOCS / "python.md")), "InputError"}
    assert described == {*sorites.__all__, "TorchModel"}


def test_every_test_verdict_and_model_is_described():
    described = first_column(text_of(DOCS / "tests.md"))
    assert {*TESTS, *sorites.Verdict} <= set(described)
    assert set(MODELS) <= {*described, *re.findall(r"`(\w+)`", text_of(DOCS / "commands.md"))}


def test_the_readme_runs(clone, cli):
    page = ROOT / "README.md"
    module, calls = blocks(page, "python")
    Path("net.py").write_text(module)
    exec(calls, {})
    assert len(commands(page)) > 5
    # The download has a test of its own, against a loopback server.
    offline = [each for each in commands(page) if "--original" not in each]
    with faulty_server() as server:
        for arguments in offline:
            words = [server.url if word == SERVER else word for word in cheap(arguments)]
            words += {"reach": ["--longest", "6"], "reproduce": ["--dry-run"]}.get(words[0], [])
            status, _, err = cli(*words)
            assert status == 0, (arguments, err)


@pytest.mark.parametrize(
    "name", ["data", "python", "replies", "syllogistic", "horn", "reports", "tests", "own-models"]
)
def test_the_code_of_a_page_runs(name, clone):
    code, names = blocks(DOCS / f"{name}.md", "python"), {}
    assert code
    exec("".join(code), names)
    assert "results" not in names or (names["results"].rows and not names["results"].failures)


@pytest.mark.parametrize("name", ["generating", "guide-ontology", "reach"])
def test_the_commands_of_a_page_run(name, clone, cli):
    found = commands(DOCS / f"{name}.md")
    assert found
    # The search for exact counts is slow, and has a test of its own.
    for arguments in (each for each in found if "--layers" not in each):
        status, _, err = cli(*cheap(arguments))
        assert status == 0, (arguments, err)


def test_the_guide_for_an_architecture_ends_in_a_figure_and_a_table(clone, cli):
    torch = pytest.importorskip("torch")
    page = DOCS / "guide-architecture.md"
    (arguments,) = commands(page)
    status, out, err = cli(*arguments, "--examples", "400", "--per-length", "10")
    assert status == 0 and "fails" in out, err
    with threadpool_limits(1), torch.random.fork_rng():
        exec("".join(blocks(page, "python")).replace("range(200)", "range(3)"), {})
    for path in ("figures/accuracy-by-length.pdf", "tables/accuracy-by-length-table.tex"):
        assert f"paper/{path}" in text_of(page) and Path("paper", path).exists()


def test_the_guide_for_a_language_model_runs_against_a_server(clone, cli):
    pytest.importorskip("openai")
    printed = []
    with faulty_server() as server:
        for arguments in commands(DOCS / "guide-language-model.md"):
            words = [server.url if word == SERVER else word for word in arguments]
            status, out, err = cli(*words, *["--longest", "3"] * (words[0] == "reach"))
            assert status == 0, (arguments, err)
            printed.append(out)
    assert "at least 3" in printed[0] and "prompt tokens" in printed[-1]


def test_the_guide_for_an_ontology_cuts_to_a_file_that_keeps_labels(clone, cli):
    Path("terms.obo").write_text(
        "".join(
            f"[Term]\nid: T:{n:04}\nname: kind {letter}\nis_a: T:{n + 1:04}\n\n"
            for n, letter in enumerate("abcdefgh")
        )
    )
    (cut,) = (each for each in commands(DOCS / "guide-ontology.md") if "cut" in each)
    for path, is_lost in ((cut[-1], False), ("small.kb", True)):
        assert cli("kb", "cut", "terms.obo", "--constants", 70, "--out", path)[0] == 0
        status, _, err = cli("audit", "--kb", path, "--names", "labels")
        assert status == 0 and ("has no labels in words" in err) == is_lost


def test_the_guide_to_the_paper_plans_its_runs(clone, cli):
    status, out, _ = cli(*commands(DOCS / "reproducing.md")[0], "--dry-run")
    assert status == 0 and "mlp" in out and "rnn" not in out


@pytest.mark.parametrize("data", [{}, {"shape": "twin", "length": "1-4", "examples": 100}])
def test_the_examples_for_contributors_run(quick, monkeypatch, data):
    function, entry, model, _ = blocks(DOCS / "architecture.md", "python")
    names = {"Test": registry.Test}
    exec(function, names)
    monkeypatch.setitem(TESTS, "parity", eval(f"{{{entry}}}", names)["parity"])
    Path("first.py").write_text(model)
    results = sorites.test("first.py:First", tests="parity", per_length=5, **data)
    lengths = {row["length"] for row in results.rows if row["valid"]}
    assert not results.failures and {length % 2 for length in lengths} == {1}


def test_the_study_files_in_the_docs_read(clone):
    texts = blocks(DOCS / "studies.md", "toml")
    assert texts
    for text in texts:
        Path("study.toml").write_text(text)
        assert study("study.toml").models

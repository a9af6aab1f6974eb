"""Loading and saving, in every format."""

import csv
import itertools
import random
import subprocess
import sys

import networkx as nx
import openpyxl
import pygraphviz
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.format_samples import IRIS, SAMPLES, pairs

from sorites.api.kbs import save_kb
from sorites.base.errors import InputError
from sorites.formats import registry
from sorites.formats.files import load, save
from sorites.logic.implication.logic import ImplicationKB

EXTENSIONS = [format.extensions.split()[0][1:] for format in registry.FORMATS if format.extensions]
HIERARCHY_WRITERS = [f for f in registry.FORMATS if f.writer and f.name != "english"]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_what_is_no_knowledge_base(read, tmp_path, extension):
    with pytest.raises(InputError, match="no such file"):
        load(tmp_path / f"missing.{extension}")
    (folder := tmp_path / f"folder.{extension}").mkdir()
    with pytest.raises(InputError, match="is a folder"):
        load(folder)
    with pytest.raises(InputError, match="is empty"):
        read(extension, b"")
    with pytest.raises(InputError, match=r"binary|not a valid \.xlsx"):
        read(extension, random.Random(0).randbytes(3000))
    with pytest.raises(InputError, match=f"input.{extension}"):
        read(extension, " \n\n")


def test_small_files_do_not_import_numba(tmp_path):
    for extension, (text, _) in SAMPLES.items():
        (tmp_path / f"a.{extension}").write_text(text, "utf-8")
    code = (
        "import pathlib, sys; from sorites.formats.files import load\n"
        "print(len([load(p) for p in pathlib.Path().iterdir()]), 'numba' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.split() == [str(len(SAMPLES)), "False"]


@pytest.mark.parametrize("format", HIERARCHY_WRITERS, ids=lambda f: f.name)
def test_lost_labels_get_a_notice(tmp_path, capsys, format):
    plain = load(IRIS)
    kb = ImplicationKB(plain.constants, plain.rows, {"ex:cat": "Cat"})
    path = tmp_path / f"a{format.extensions.split()[0]}"
    save_kb(kb, path)
    assert ("Left out 1 label" in capsys.readouterr().err) == (load(path).labels != kb.labels)
    save_kb(plain, path)
    assert "Left out" not in capsys.readouterr().err


ANY_NAME = ["kb", "txt", "csv", "tsv", "xlsx", "json"]
SOME_NAMES = ["dot", "graphml", "obo", "nt"]
AWKWARD = [
    *["", " ", " a ", "a\nb", "a\r\nb", "a\tb", "\0", "\x1a", "\ufeffa", "a\u2028b", "é", "😀"],
    *["a -> b", "a > b", "all a are b", "#", "# a", "% a", "a;", "a.", "a-", "<a", '"', '"a"'],
    *['"=a"', "\\", "a\\", "\\N", "a,b", "a, b", "a|b", "a;b", "a", "b", "[1]", "['a']", "[]"],
    *["child", "parent", "child_", "id", "NULL", "None", "0", "1", "1.0", "007", "1e5", "TRUE"],
    *["=1+1", "-", "--", ":--", "@a", "sep=;", "_x000D_", "_x005F_", "&amp;", "node", "ex:a"],
]
names = st.sampled_from(AWKWARD) | st.text(max_size=4) | st.text('a "\\,;|>-#\n', max_size=5)
premises = st.lists(
    st.tuples(names, names).filter(lambda pair: pair[0] != pair[1]),
    min_size=1,
    max_size=5,
    unique=True,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("saved")


def through(path, kb):
    save(kb, path)
    return load(path)


@pytest.mark.parametrize("extension", ANY_NAME)
@given(stated=premises)
def test_any_names_survive(folder, extension, stated):
    assert pairs(through(folder / f"a.{extension}", load(stated))) == stated


@pytest.mark.parametrize("extension", ANY_NAME)
def test_awkward_names_survive_as_leaves_and_roots(folder, extension):
    for stated in (
        [(name, "top") for name in AWKWARD],
        [("bottom", name) for name in AWKWARD],
        list(itertools.pairwise(AWKWARD)),
    ):
        assert pairs(through(folder / f"a.{extension}", load(stated))) == stated


@pytest.mark.parametrize("extension", SOME_NAMES)
def test_a_name_survives_or_is_refused(folder, extension):
    written = 0
    for name in AWKWARD:
        stated, path = [(name, "ex:y"), ("ex:x", name)], folder / f"a.{extension}"
        try:
            save(load(stated), path)
        except InputError as error:
            assert "Save as .kb" in str(error)
        else:
            assert pairs(load(path)) == stated
            written += 1
    assert written


@pytest.mark.parametrize("extension", ["csv", "tsv", "xlsx", "json", "ttl", *SOME_NAMES])
def test_labels_survive(folder, extension):
    plain = load(IRIS)
    labels = {"ex:cat": '=a "b" <&> \\N ! {c}', "ex:animal": "two\nlines"}
    kb = through(folder / f"a.{extension}", ImplicationKB(plain.constants, plain.rows, labels))
    assert (pairs(kb), kb.labels) == (IRIS, labels)


def test_other_programs_read_what_is_written(folder):
    stated = [('a "b", c', "<é&>"), ("<é&>", "node")]
    for extension in ("csv", "dot", "graphml"):
        save(load(stated), folder / f"b.{extension}")
    with (folder / "b.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(row["child"], row["parent"]) for row in csv.DictReader(file)] == stated
    assert list(nx.read_graphml(folder / "b.graphml").edges) == stated
    drawn = pygraphviz.AGraph(string=(folder / "b.dot").read_text("utf-8"))
    assert {(str(a), str(b)) for a, b in drawn.edges()} == set(stated)


def test_a_spreadsheet_runs_no_name(folder):
    kb = load([("=1+1", "@a"), ("+1", "-1")])
    save(kb, folder / "c.xlsx")
    save(kb, folder / "c.csv")
    cells = [c for row in openpyxl.load_workbook(folder / "c.xlsx").active.values for c in row]
    cells += [c for row in csv.reader((folder / "c.csv").read_text().splitlines()) for c in row]
    assert len(cells) >= 12
    assert not any(cell[0] in "=@+-" for cell in cells if cell)


def test_a_format_that_is_only_read_is_refused(folder):
    with pytest.raises(InputError, match="only read"):
        save(load(IRIS), folder / "a.owl")

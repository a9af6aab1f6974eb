from xml.etree import ElementTree

import pygraphviz
import pytest
from PIL import Image
from support.report_reading import ladder

import sorites
from sorites.base.errors import InputError
from sorites.formats.drawing import MOST_PREMISES, draw
from sorites.logic.implication.kb import ImplicationKB


def arrows(path):
    """Each arrow by the labels of its ends, with whether it is highlighted."""
    graph = pygraphviz.AGraph(string=path.read_text(encoding="utf-8"))
    return {
        tuple(end.attr["label"] for end in edge): edge.attr["penwidth"] == "3"
        for edge in graph.edges()
    }


def texts(path):
    return {node.text for node in ElementTree.parse(path).findall(".//{*}text")}


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("svg", b"<?xml"), ("pdf", b"%PDF"), ("PNG", b"\x89PNG"), ("dot", b"digraph")],
)
def test_the_extension_chooses_the_format(tmp_path, capfd, suffix, start):
    draw(sorites.load(ladder()), tmp_path / f"kb.{suffix}")
    content = (tmp_path / f"kb.{suffix}").read_bytes()
    assert content.startswith(start)
    assert b"CreationDate" not in content
    assert capfd.readouterr() == ("", "")


def test_every_premise_is_drawn_and_the_proof_stands_out(tmp_path):
    kb = sorites.load(ladder())
    draw(kb, tmp_path / "kb.dot", kb.prove("c11 -> c3").positions)
    drawn = arrows(tmp_path / "kb.dot")
    assert drawn.keys() == set(ladder())
    assert {pair for pair in drawn if drawn[pair]} == {("c11", "c1"), ("c1", "c2"), ("c2", "c3")}


@pytest.mark.parametrize(
    "name", ['a"];b->c;//', "<b>x</b>", "&lt;&amp;", "&#65;", "\\N\\G\\l", "end\\", "%1", "猫🙂"]
)
def test_a_name_is_drawn_as_it_is_written(tmp_path, name):
    draw(ImplicationKB([name, "other"], [[0, 1]]), tmp_path / "kb.svg")
    assert texts(tmp_path / "kb.svg") == {name, "other"}


def test_labels_and_short_names_are_shown(tmp_path):
    names = ["SO:1", "http://example.org/terms#Cat", "bell\x07" + "x" * 50_000]
    draw(ImplicationKB(names, [[0, 1], [1, 2]], {"SO:1": "gene"}), tmp_path / "kb.svg")
    shown = texts(tmp_path / "kb.svg")
    assert {"gene", "Cat"} <= shown
    assert max(map(len, shown)) <= 24


def test_a_syllogistic_premise_that_is_no_arrow_is_spelt_out(tmp_path):
    kb = sorites.parse("all cats are mammals\nno mammals are fish\nsome pets are not fish")
    draw(kb, tmp_path / "kb.dot", kb.prove("no cats are fish").positions)
    graph = pygraphviz.AGraph(string=(tmp_path / "kb.dot").read_text(encoding="utf-8"))
    styles = {(edge.attr["label"] or "").strip(): edge.attr["dir"] or "" for edge in graph.edges()}
    assert styles == {"": "", "no … are …": "none", "some … are not …": ""}
    ends = {node.attr["label"] for node in graph.nodes() if node.attr["peripheries"] == "2"}
    assert ends == {"cats", "fish"}


def test_a_big_kb_shows_only_the_neighbourhood_of_a_proof(tmp_path):
    kb = sorites.load([("a", "hub"), ("hub", "z"), *((f"n{i}", "hub") for i in range(2000))])
    with pytest.raises(InputError, match=r"2,002 premises.*sorites kb cut"):
        draw(kb, tmp_path / "kb.dot")
    assert not list(tmp_path.iterdir())
    draw(kb, tmp_path / "kb.dot", kb.prove("a -> z").positions)
    drawn = arrows(tmp_path / "kb.dot")
    assert (len(drawn), sum(drawn.values())) == (6, 2)
    assert "6 of 2,002 premises" in (tmp_path / "kb.dot").read_text()


def test_the_widest_picture_is_a_bitmap_of_bounded_size(tmp_path):
    draw(sorites.load([(f"n{i}", "hub") for i in range(MOST_PREMISES)]), tmp_path / "kb.png")
    with Image.open(tmp_path / "kb.png") as image:
        assert max(image.size) <= 6000


@pytest.mark.parametrize(
    ("name", "proof", "message"),
    [
        ("kb.jpg", [0], r"\.svg, \.pdf"),
        ("kb.svg", [-1], "positions"),
        ("kb.svg", [600], "positions"),
        ("kb.svg", range(600), "600 steps"),
        ("file/kb.svg", [0], "cannot be written"),
    ],
)
def test_bad_input_is_refused(tmp_path, name, proof, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        draw(sorites.load([(f"n{i}", f"n{i + 1}") for i in range(600)]), tmp_path / name, proof)

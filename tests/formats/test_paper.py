"""Splits, and `reproduce --original` against a local server."""

import hashlib
import json
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import sorites
from sorites.base.arrays import Ragged
from sorites.base.errors import InputError
from sorites.formats import paper
from sorites.formats.files import parse
from sorites.formats.paper import read_split
from sorites.logic.interface import Problems, Verdict, get_logic


@pytest.fixture
def served(quick, monkeypatch, tmp_path):
    """The folder that the server gives out."""
    (folder := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setattr(paper, "ADDRESS", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("SORITES_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_the_authors_files_match_the_pins_and_run(cli, served, shared_data):
    for name in paper.HASHES:
        (served / name).symlink_to(shared_data / "paper" / name)
    status, out, err = cli("reproduce", "--original", "--only", "initial", "--dry-run")
    assert status == 0 and "2 of 2 runs" in out and "Downloading" in err


def test_files_are_checked_and_then_kept(cli, served, monkeypatch, tmp_path):
    digest = hashlib.sha256(b"right").hexdigest()
    monkeypatch.setattr(paper, "HASHES", {"kb.json": digest})
    status, _, err = cli("reproduce", "--original")
    assert status == 2 and f"{paper.ADDRESS}kb.json" in err and str(tmp_path / "cache") in err
    (served / "kb.json").write_text("wrong")
    assert "wrong SHA-256" in cli("reproduce", "--original")[2]
    assert not list((tmp_path / "cache").iterdir())
    (served / "kb.json").write_text("right")
    (cached,) = paper.original_files()
    (served / "kb.json").unlink()
    assert paper.original_files() == [cached] and cached.read_text() == "right"
    assert "Leave out --kb" in cli("reproduce", "--original", "--kb", "default")[2]


def test_a_split_is_a_list_of_hypotheses(tmp_path):
    kb, path = parse("a -> b\nb -> c"), tmp_path / "train.txt"
    path.write_text("c -> a\n# note\na -> c\nc -> a\n")
    assert read_split(path, kb).tolist() == [[2, 0], [0, 2]]
    path.write_text("a -> c\na -> x\n")
    with pytest.raises(InputError, match='line 2: The knowledge base has no constant "x"'):
        read_split(path, kb)


@pytest.mark.parametrize(
    ("premises", "proofs", "message"),
    [
        ('["a -> b", "c -> b"]', "{}", "another knowledge base"),
        ('["a -> b", "b -> c"]', '{"a -> c": ["false"]}', "marked invalid"),
        ('["a -> b", "b -> c"]', '{"a -> c": [["a -> b"]]}', "incomplete"),
        ('["a -> b", "b -> c"]', "{}", "no hypotheses"),
    ],
)
def test_a_split_must_agree_with_its_kb(tmp_path, premises, proofs, message):
    path = tmp_path / "train.json"
    path.write_text(f'{{"sample 1": {{"Premises": {premises}, "Proofs": {proofs}}}}}')
    with pytest.raises(InputError, match=message):
        read_split(path, parse("a -> b\nb -> c"))


def test_a_split_of_a_horn_kb(tmp_path):
    kb = sorites.parse("a\na -> b\nb & c -> d", logic="horn")
    (tmp_path / "split.txt").write_text("b\nd\nb\n")
    assert [str(kb.formula(row)) for row in read_split(tmp_path / "split.txt", kb)] == ["b", "d"]
    (tmp_path / "split.txt").write_text("b\na -> b\n")
    with pytest.raises(sorites.InputError, match=r"line 2.*is a rule"):
        read_split(tmp_path / "split.txt", kb)


@pytest.mark.parametrize("name", ["ds1", "ds2", "ds3"])
def test_every_label_of_the_authors_agrees(shared_data, name):
    path = shared_data / "syllogistic" / f"{name}.json"
    kb, gold = sorites.load(path), json.loads(path.read_text())
    assert (len(kb.constants), len(kb)) == (66, 78)

    def row(code):
        kind, *terms = re.fullmatch(r"(.)(x\d+)(x\d+)", code).groups()
        return (*map(kb.constants.index, terms), "AEIO".index(kind))

    positions = {(b, a, kind): n for n, (a, b, kind) in enumerate(kb.rows) if kind in (1, 2)}
    positions |= {row(code): n for n, code in enumerate(gold["KB"]["premises"])}
    expected = {row(code): (0, []) for code in gold["inferences"].pop("-1")}
    for inference, pairs in gold["inferences"].items():
        for proof, hypothesis in pairs:
            codes = [code for part in proof for code in gold["KB"]["a_chains"].get(part, [part])]
            expected[row(hypothesis)] = int(inference), sorted(positions[row(c)] for c in codes)

    logic = get_logic("syllogistic")
    problems = Problems.about(kb.rows, logic.hypotheses(kb.rows))
    labels = logic.label(problems)
    theirs = [expected[tuple(hypothesis)] for hypothesis in problems.hypotheses.tolist()]
    assert len(theirs) == len(expected) == 17_160
    assert labels.valid.tolist() == [inference > 0 for inference, _ in theirs]
    assert labels.types.tolist() == [inference for inference, _ in theirs]
    proofs = [proof for _, proof in theirs]
    assert [sorted(proof.tolist()) for proof in labels.proofs] == proofs
    assert (logic.grade(problems, Ragged.of(proofs)).verdicts == Verdict.CORRECT.code).all()
    assert kb.stats().several_proofs == 0

"""Reports on twins, and the paired comparison of two models."""

import csv
import re
from dataclasses import replace

import pytest
from scipy import stats
from support.studies import InlineBackend

import sorites
from sorites.report.page import as_html
from sorites.report.scorecard import scorecards
from sorites.report.study import leaks, study_page, task

GRID = [{"shape": "twin", "length": "1-4", "forks": [0, 2], "seed": [0, 1]}]
SIZES = {"examples": 160, "per_length": 10}


class Capped:
    """Proves whatever takes up to `most` steps."""

    def __init__(self, most):
        self.most = most

    def fit(self, train):
        pass

    def predict(self, questions):
        return [self.prove(question) for question in questions]

    def prove(self, question):
        (start, goal), premises = question.hypothesis.tolist(), question.premises.tolist()
        paths = [(start, [])]
        for end, path in paths:
            if end == goal and len(path) <= self.most:
                return path
            paths += [(b, [*path, n]) for n, (a, b) in enumerate(premises) if a == end]
        return []


class EitherWay(Capped):
    def prove(self, question):
        converse = replace(question, hypothesis=question.hypothesis[::-1])
        return super().prove(question) or super().prove(converse)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def run(models, **settings):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("sorites.study.runner.open_backend", lambda *_: InlineBackend())
            patch.setattr("sorites.api.results.write_report", lambda _: None)
            return sorites.test(models, out=tmp_path_factory.mktemp("study"), **settings)

    return run


@pytest.fixture(scope="module")
def grid(run):
    models = {"three": Capped(3), "one": Capped(1)}
    return run(models, kb=GRID, tests="initial,longer,forks", longer=[2], **SIZES)


def test_verdicts_on_twins_that_random_walks_nearly_all_answer(run):
    models = {"all": Capped(99), "either way": EitherWay(99)}
    models |= {"one walk": "walks(count=1,ahead=3)", "lucky": "lookahead(count=5,backwards=true)"}
    sizes = {"length": "1-9", "examples": 400, "per_length": 160}
    results = run(models, tests="initial,converse,localism", **sizes)
    card = scorecards(results._graded)[0]
    found = {model: [card.finding(model, t) for t in ("initial", "converse")] for model in models}
    assert {model: [f.verdict for f in both] for model, both in found.items()} == {
        "all": ["passes", "passes"],
        "one walk": ["fails", "fails"],
        "either way": ["passes", "fails"],
        "lucky": ["too easy", "too easy"],
    }
    assert found["all"][0].rival.merit >= 0.95
    assert min(m.value for _, m in card.measures("either way", "converse", "train_accuracy")) < 0.95
    assert card.score("undirected", "localism").valid.mean == 1
    assert card.finding("all", "localism").rival.model == "lookahead"
    assert "25% of the training pairs" in task(results._graded)


def test_results_carry_the_dials_of_their_test_set(grid):
    for name in ("results.csv", "measures.csv"):
        with (grid.folder / name).open() as file:
            rows = list(csv.DictReader(file))
        assert list(rows[0])[-6:-2] == ["forks", "distractors", "order", "conditions"]
        found = {(r["test"], r["forks"]) for r in rows if "forks=0" not in r["kb"]}
        assert found == {("initial", "2"), ("longer", "2"), ("forks", "4")}
        assert {(r["order"], r["conditions"]) for r in rows} == {("shuffled", "")}


def test_a_study_of_unseen_lengths_does_not_claim_to_train_on_them_all(quick):
    results = sorites.test(Capped(2), length="1-4", tests="longer", longer=[2], **SIZES)
    assert re.findall("Percent right, (.*)", str(results)) == ["trained on part of twins 1-4"]


def test_dials_are_kept_apart_and_seeds_are_pooled(grid, monkeypatch):
    titles = re.findall("Percent right, (.*)", str(grid))
    assert titles == [f"trained on twins 1-4 forks={n}" for n in (0, 2)]
    assert "1 seed on each of 2 KBs" in str(grid)

    monkeypatch.setattr("sorites.report.charts.rendered", lambda *_: [b""])
    page = study_page(grid._graded)
    ids = re.findall(' id="(.*?)"', as_html(page))
    assert len(set(ids)) == len(ids) and "across-data" in ids
    tables = (b for s in page.sections for b in s.blocks if hasattr(b, "rows"))
    table = next(t for t in tables if t.name.startswith("accuracy-on-unseen-lengths"))
    cells = [[getattr(c, "text", c) for c in row] for row in table.rows if isinstance(row, list)]
    assert cells[:4] == [
        ["1", "trained", "100.0", "100.0"],
        ["2", "trained", "100.0", "0.0"],
        ["3", "unseen", "100.0", "0.0"],
        ["4", "unseen", "0.0", "0.0"],
    ]
    assert cells[-1] == ["4", "unseen", "100.0", "100.0"]  # the invalid twins


def test_only_the_old_shapes_get_the_notice(grid, run):
    old = run("local", training="many", shape="layered", tests="initial", shots=0, per_length=4)
    assert "--shape twin" in leaks(old._graded)[0].text
    assert leaks(grid._graded) == []


def test_models_are_paired_within_a_study_and_across_two(grid, run, cli, tmp_path):
    row = sorites.compare(grid)[0]
    assert (row["model"], row["other"], row["test"], row["items"]) == (
        *("three", "one", "initial", "pairs"),
    )
    asked = [
        (r["length"], r["n"])
        for r in grid.rows
        if (r["model"], r["test"], r["forks"], r["valid"]) == ("one", "initial", 0, True)
    ]
    assert row["n"] == sum(n for _, n in asked) and row["only_other"] == 0
    assert row["only_model"] == sum(n for length, n in asked if length in (2, 3))
    assert 0 < row["low"] < row["difference"] < row["high"]

    other = run({"again": Capped(1)}, kb=GRID, tests="initial", **SIZES)
    assert sorites.compare(grid, other.folder, models="three,again")[0] == row | {"other": "again"}
    options = "--models", "one,walk", "--out", tmp_path / "c.html"
    status, out, _ = cli("report", grid.folder, *options)
    assert status == 0 and "one against walk" in out
    assert "one against walk" in (tmp_path / "c.html").read_text(encoding="utf-8")
    with pytest.raises(sorites.InputError, match="nothing to compare"):
        sorites.compare(other)
    with pytest.raises(sorites.InputError, match="holds a study"):
        sorites.compare(grid, out=grid.folder)


def test_gradings_from_a_loop_give_the_figure_the_table_and_the_t_interval(tmp_path):
    sets = [sorites.generate(120, length=range(1, 7), seed=seed) for seed in range(3)]
    graded = {
        name: [sorites.grade(d, Capped(n).predict(d)) for d, n in zip(sets, caps, strict=True)]
        for name, caps in {"a_1": (4, 5, 4), "b": (3, 3, 2)}.items()
    }
    row = sorites.compare(graded, trained=range(1, 4), out=tmp_path)[0]
    by_seed = [[grading.pair_accuracy for grading in own] for own in graded.values()]
    expected = stats.ttest_rel(*by_seed).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(tuple(expected))
    assert (tmp_path / "figures" / "accuracy-by-length.pdf").read_bytes().startswith(b"%PDF")
    latex = (tmp_path / "tables" / "accuracy-by-length-table.tex").read_text(encoding="utf-8")
    assert latex.isascii() and r"a\_1" in latex
    assert r"5 & unseen & 33.3 {\scriptsize (0.0--100.0)} & 0.0 " in latex
    for wrong in ({}, {"a": [0.5]}, [graded]):
        with pytest.raises(sorites.InputError):
            sorites.compare(wrong)

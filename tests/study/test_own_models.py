"""A researcher's own model: as an object, as a PyTorch module, and through files."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.studies import GUESSER, ROOT, finish, read_csv, share

import sorites
from sorites.models.registry import baselines_for

EXAMPLES = ROOT / "examples"


def returning(make):
    class Model:
        def predict(self, questions):
            return make(len(questions), len(questions[0].premises))

    return Model


def test_the_example_object_gets_a_dataframe(quick, small_kb):
    model = f"{EXAMPLES / 'own_model.py'}:Walker"
    frame = sorites.test(model, kb=small_kb, tests="initial,longer", longer=[2]).to_pandas()
    assert list(frame.columns[:10]) == [
        *("model", "training", "kb", "test", "condition", "seed", "type", "length", "valid", "n")
    ]
    own = frame[(frame.model == model) & frame.valid].groupby("test")[["correct", "n"]].sum()
    assert (own.correct / own.n).to_dict() == {"initial": 1, "longer": 0}


def test_the_example_module_reaches_a_scorecard_and_answers_again(tmp_path, small_kb, cli):
    model, out = f"{EXAMPLES / 'torch_model.py'}:Net", tmp_path / "study"
    text, _ = finish(
        *("test", "--models", model, "--kb", small_kb, "--tests", "initial,rename"),
        *("--epochs", 2, "--jobs", 1, "--out", out),
    )
    assert "Net" in text and "Net" in (out / "report.html").read_text(encoding="utf-8")
    hypothesis = str(sorites.load(small_kb).premises[0])
    status, _, err = cli("ask", out, hypothesis)
    assert status == 2 and "--model FILE.py" in err
    status, answer, _ = cli("ask", out, hypothesis, "--model", model, "--json")
    assert status == 0 and set(json.loads(answer)) == {"premises", "verdict"}


def test_a_class_from_a_script_travels_to_the_workers_and_is_not_run_twice(tmp_path, small_kb):
    script = tmp_path / "script.py"
    call = f"sorites.test(Guesser, kb={str(small_kb)!r}, tests='initial', jobs=1)"
    script.write_text(f"import sorites\n{GUESSER}\nassert not {call}.failures\n")
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, script], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    runs = 1 + len(baselines_for("implication"))
    assert f"{runs} of {runs} runs are already" in done.stderr


def test_a_model_from_a_script_is_asked_through_its_file(quick, cli, small_kb):
    code = (
        "class Kept:\n    def fit(self, train): pass\n    def weights(self): return {'w': [3]}\n"
        "    def restore(self, weights): self.w = weights['w']\n"
        "    def predict(self, questions): return [getattr(self, 'w', [])] * len(questions)\n"
    )
    names = {}
    exec(code, names)
    sorites.test({"mine": names["Kept"], "again": "local"}, kb=small_kb, tests="initial", out="a")
    Path("s.py").write_text(code)
    ask, fourth = ("X1 -> X2", "--model", "s.py:Kept"), str(sorites.load(small_kb).premises[3])
    assert cli("ask", "a", *ask)[1].startswith(fourth)

    sorites.test("s.py:Kept", kb=small_kb, tests="initial", out="b")
    assert "changed" not in cli("ask", "b", *ask)[2]
    Path("s.py").write_text(f"{code}# edited\n")
    assert "changed" in cli("ask", "b", *ask)[2]
    Path("s.py").write_text(f"{code}import sorites\nsorites.test(Kept)\n")
    status, _, err = cli("ask", "b", *ask)
    assert status == 2 and "__main__" in err


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda n, width: [[]] * (n - 1), "answers for"),
        (lambda n, width: np.zeros((n, width + 1)), "shape is wrong"),
        (lambda n, width: np.full((n, width), np.nan), "NaN"),
        (lambda n, width: np.full((n, width), -3.0), "sigmoid"),
        (lambda n, width: None, "returned NoneType"),
        (lambda n, width: [[["a"]]] * n, "wrong form"),
    ],
)
def test_bad_answers_get_a_clear_error(quick, small_kb, make, message):
    results = sorites.test(returning(make), kb=small_kb, tests="initial")
    (failure,) = results.failures
    assert message in failure
    assert share(results.rows, model="oracle") == 1


def test_every_form_of_an_answer_reads_the_same(quick, small_kb):
    forms = {
        "positions": lambda n, width: [[1, 0]] * n,
        "set": lambda n, width: ({0, 1} for _ in range(n)),
        "bools": lambda n, width: np.tile(np.arange(width) < 2, (n, 1)),
        "bits": lambda n, width: np.tile(np.arange(width) < 2, (n, 1)).astype(int),
        "probabilities": lambda n, width: [[0.9, 0.6] + [0.1] * (width - 2)] * n,
    }
    models = {name: returning(make) for name, make in forms.items()}
    rows = sorites.test(models, kb=small_kb, tests="initial").rows
    tables = [[list(r.values())[1:] for r in rows if r["model"] == name] for name in forms]
    assert tables[0] and all(table == tables[0] for table in tables)


def test_a_crash_costs_no_other_run(tmp_path, small_kb):
    (tmp_path / "m.py").write_text(
        f"{GUESSER}\n"
        "class Raises(Guesser):\n    def fit(self, train): 1 / 0\n"
        "class Dies(Guesser):\n    def fit(self, train): os.kill(os.getpid(), 9)\n"
    )
    _, err = finish(
        *("test", "--models", "m.py:Dies,m.py:Raises,m.py:Guesser", "--kb", small_kb),
        *("--tests", "initial", "--jobs", 2, "--out", "study"),
        status=1,
        cwd=tmp_path,
    )
    assert re.search(r"m.py, line \d+: ZeroDivisionError", err) and "worker was lost" in err
    assert "Traceback" in (tmp_path / "study" / "failures.log").read_text()
    models = {row["model"] for row in read_csv(tmp_path / "study" / "results.csv")}
    assert models == {"m.py:Guesser", *baselines_for("implication")}
    assert "ZeroDivisionError" in (tmp_path / "study" / "report.html").read_text(encoding="utf-8")


def test_two_model_files_keep_their_own_neighbours(quick, small_kb):
    for folder, answer in {"a": [], "b": [0]}.items():
        Path(folder, "parts").mkdir(parents=True)
        Path(folder, "parts", "answer.py").write_text(f"ANSWER = {answer}")
        Path(folder, "m.py").write_text(
            "from parts.answer import ANSWER\n"
            "class M:\n    def predict(self, questions): return [ANSWER] * len(questions)\n"
        )
    rows = sorites.test("a/m.py:M,b/m.py:M", kb=small_kb, tests="initial").rows
    assert [share(rows, model=f"{folder}/m.py:M", valid=False) for folder in "ab"] == [1, 0]


def test_a_model_skips_what_it_cannot_take(quick, small_kb):
    class Fixed:
        any_size, sees_names = False, False

        def fit(self, train):
            pass

        def predict(self, questions):
            assert set(questions.sizes) == {15}
            return [[]] * len(questions)

    results = sorites.test(Fixed, kb=small_kb, tests="synonym,transfer", per_length=5)
    assert not results.failures
    assert {row["condition"] for row in results.rows if row["model"] == "Fixed"} == {"same-size"}


def test_a_model_may_not_take_the_name_of_a_baseline(quick):
    with pytest.raises(sorites.InputError, match="name of a baseline"):
        sorites.test({"linear": returning(lambda questions, _: [[]] * questions)})


def test_a_setting_of_fit_does_not_get_the_context(quick, small_kb):
    class Plain:
        def fit(self, train, epochs=10):
            assert epochs == 10

        def predict(self, questions):
            return [[]] * len(questions)

    assert not sorites.test(Plain, kb=small_kb, tests="initial").failures


def test_crashing_on_the_hard_condition_is_no_pass(quick, small_kb):
    class Small:
        def predict(self, questions):
            assert questions.sizes.max() == 15
            kbs = [sorites.load([(str(a), str(b)) for a, b in q.premises]) for q in questions]
            proofs = [
                kb.prove("{} -> {}".format(*q.hypothesis))
                for kb, q in zip(kbs, questions, strict=True)
            ]
            return [list(p.positions) if p else [] for p in proofs]

    summary = str(sorites.test(Small, kb=small_kb, tests="transfer", per_length=3))
    assert re.search(r"Small +100.0 +100.0 .* unfinished", summary)


def test_kb_objects_can_be_transferred_to(quick, small_kb):
    kb = sorites.parse("a -> b\nb -> c")
    for given, name in (
        (kb, "kb"),
        ({"mine": kb}, "mine"),
        ([("a", "b"), ("b", "c")], "kb"),
        (EXAMPLES.glob("*.kb"), "animals"),
    ):
        results = sorites.test("oracle", kb=small_kb, tests="transfer", transfer_to=given)
        assert {row["condition"] for row in results.rows} == {"same-size", "larger", name}


def test_a_repeated_range_gives_its_rows_once(quick, small_kb):
    twice, once = (sorites.test([], kb=small_kb, tests="longer", longer=n) for n in ([2, 2], 2))
    assert twice.rows == once.rows


def test_train_size_gives_nested_samples(quick, small_kb):
    class Counter:
        def fit(self, train):
            with open("sets.jsonl", "a") as file:  # noqa: PTH123
                print(json.dumps(train.hypotheses.tolist()), file=file)

        def predict(self, questions):
            return [[]] * len(questions)

    table = {"name": Counter, "train_size": [40, 10]}
    folder = sorites.test([table], kb=small_kb, tests="initial").folder
    lines = (folder.parents[1] / "sets.jsonl").read_text().splitlines()
    large, small = ({tuple(row) for row in json.loads(line)} for line in lines)
    assert (len(large), len(small)) == (40, 10) and small < large


def test_train_up_to_hides_the_longer_proofs(quick, small_kb):
    model = f"{EXAMPLES / 'own_model.py'}:Walker(train_up_to=2)"
    rows = sorites.test(model, kb=small_kb, tests="initial,longer").rows
    own = [
        (row["test"], row["length"], row["correct"] > 0) for row in rows if row["model"] == model
    ]
    assert own == [("initial", length, length <= 2) for length in range(5)]


def test_train_from_hides_the_shorter_proofs(quick, small_kb):
    Path("m.py").write_text(
        f"{GUESSER}class Checks(Guesser):\n    def fit(self, train):\n"
        "        assert set(train.proofs.sizes) == {0, 3, 4}\n        self.known = [[]]\n"
    )
    assert not sorites.test("m.py:Checks(train_from=3)", kb=small_kb, tests="initial").failures


class TestThroughFiles:
    @pytest.fixture
    def answers(self, quick, cli, small_kb, tmp_path):
        self.export = "export", "--kb", small_kb, "--per-length", 5, "--out", "study"
        assert cli(*self.export, "--tests", "initial,longer,rewire")[0] == 0
        command = [sys.executable, EXAMPLES / "file_model.py", "study/questions"]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        (tmp_path / "mine.jsonl").write_text(lines)
        return tmp_path / "mine.jsonl"

    def test_the_example_is_graded(self, cli, answers):
        assert cli("score", "study", answers)[0] == 0
        rows = sorites.open_results("study").rows
        assert share(rows, model="mine", test="initial") == 1
        assert share(rows, model="mine", test="longer", valid=True) == 0

    def test_each_set_of_names_has_its_own_kb(self, quick, cli):
        kb = EXAMPLES / "animals.kb"
        assert cli("export", "--kb", kb, "--shots", 2, "--tests", "labels", "--out", "s")[0] == 0
        (task,) = Path("s/questions").glob("task-*")
        kbs, questions = (
            [json.loads(line) for line in (task / f"{name}.jsonl").read_text().splitlines()]
            for name in ("kbs", "questions")
        )
        names = {kb["kb"]: set(np.ravel(kb["premises"])) for kb in kbs}
        assert len(names) == 2
        assert all(set(line["hypothesis"]) <= names[line["kb"]] for line in questions)

    def test_a_built_in_model_does_not_replace_scored_answers(self, cli, answers, small_kb):
        cli("score", "study", answers, "--name", "mlp")
        again = "--tests", "initial,longer,rewire", "--models", "mlp"
        status, _, err = cli("test", *self.export[1:], *again)
        assert status == 2 and "another model" in err

    def test_questions_hold_no_label(self, answers):
        files = list((answers.parent / "study" / "questions").glob("*/questions.jsonl"))
        lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
        assert {tuple(line) for line in lines} == {("id", "kb", "hypothesis")}
        assert len({line["id"] for line in lines}) == len(lines)

    def test_scored_answers_outlast_a_larger_export(self, cli, answers):
        cli("score", "study", answers)
        before = [row for row in sorites.open_results("study").rows if row["model"] == "mine"]
        assert cli(*self.export, "--tests", "initial,longer,rewire,rename", "--seeds", 2)[0] == 0
        assert [r for r in sorites.open_results("study").rows if r["model"] == "mine"] == before

    def test_replies_in_words_are_read(self, cli, answers):
        ids = [json.loads(line)["id"] for line in answers.read_text().splitlines()]
        kinds = [{"reply": "No proof."}, {"reply": None}, {"reply": "So", "truncated": True}]
        lines = [json.dumps({"id": id} | kinds[n % 3]) for n, id in enumerate(ids)]
        answers.write_text("\n".join(lines))
        assert cli("score", "study", answers)[0] == 0
        frame = sorites.open_results("study").to_pandas().query("model == 'mine'")
        counts = frame[["correct", "missed", "failed", "truncated"]].sum()
        assert counts.all() and counts.sum() == frame.n.sum()

    def test_a_file_from_windows_reads_the_same(self, cli, answers):
        saved = answers.with_name("windows.jsonl")
        saved.write_bytes((answers.read_text().replace("\n", "\r\n") + "\r\n").encode("utf-16"))
        assert cli("score", "study", saved)[0] == 0
        assert share(sorites.open_results("study").rows, model="windows", test="initial") == 1

    def test_bad_files_get_a_clear_error_and_change_nothing(self, cli, answers):
        first, *rest = answers.read_text().splitlines()
        known = json.loads(first)["id"]
        cases = {
            "ids are missing": rest,
            "line 2: the id": [first, first],
            "line 1: no question has": ['{"id": "other", "answer": []}'],
            "line 1: it lacks": ['{"answer": []}'],
            "is not JSON": ["[" * 100_000],
            "NaN": [json.dumps({"id": known, "answer": [float("nan")] * 15})],
            "shape is wrong": [json.dumps({"id": known, "answer": [0.5, 0.5]})],
        }
        before = (answers.parent / "study" / "study.json").read_bytes()
        for message, lines in cases.items():
            answers.write_text("\n".join(lines))
            status, _, err = cli("score", "study", answers)
            assert status == 2 and message in err and "mine.jsonl" in err
        assert (answers.parent / "study" / "study.json").read_bytes() == before

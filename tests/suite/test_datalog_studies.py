"""Studies on Datalog, from the first refusal to the report."""

import clingo
import numpy as np
import pytest
from support.studies import InlineBackend

import sorites
from sorites.api.items import Filter, transcripts
from sorites.data.isomorphism import kb_shapes
from sorites.families.family import family_of
from sorites.logic.interface import Problems, get_logic
from sorites.study.config import reach_study
from sorites.suite.registry import TESTS, usual_tests
from sorites.suite.sources import Design, FamilySource, Skip

SKIPPED = {"recombine", "localism", "rewire"}


class Slips:
    """Negates one step in `once_in`."""

    def __init__(self, once_in=3):
        self.once_in = once_in

    def predict(self, questions):
        problems = Problems(questions.kbs, questions.kb_index, questions.hypotheses)
        proofs = get_logic("datalog").label(problems).proofs
        rng = np.random.default_rng(questions.hypotheses[:, :2].sum())
        proofs.values[rng.random(len(proofs.values)) < 1 / self.once_in, -1] ^= 1
        return proofs


@pytest.fixture(autouse=True)
def inline(monkeypatch):
    monkeypatch.setattr("sorites.study.runner.open_backend", lambda *_: InlineBackend())


def follows(data, item):
    control = clingo.Control(["-Wnone"])
    control.add("\n".join(map(data.premise_text, data.kbs[data.kb_index[item]])))
    control.ground()
    atom = control.symbolic_atoms[clingo.parse_term(data.text_of(data.hypotheses[item]))]
    return atom is not None and atom.is_fact


@pytest.mark.parametrize("family", ["twins", "machine"])
def test_every_test_has_true_labels_and_no_training_kb_or_is_skipped(family):
    asked = family_of(family, {"logic": "datalog", "length": "1-3"})
    source, skipped = FamilySource(asked, Design(examples=60, per_length=2), 0), set()
    for name in usual_tests(source, is_prompted=False):
        for trial in TESTS[name].trials(source):
            if isinstance(trial, Skip):
                skipped.add(name)
            elif not TESTS[name].diagnostic:
                for data in (condition.data for condition in trial.conditions):
                    assert not np.isin(kb_shapes(data), kb_shapes(trial.seen)).any()
                    assert [follows(data, n) for n in range(2)] == data.valid[:2].tolist()
    assert SKIPPED <= skipped <= SKIPPED | {"synonym"}


def test_a_report_shows_derivations_and_counts_no_sound_prover_as_a_shortcut(tmp_path):
    settings = {"family": "machine(negation=false)", "length": "2-3", "tests": "initial"}
    results = sorites.test(Slips, **settings, examples=20, per_length=5, out=tmp_path)
    models = {row["model"] for row in results.rows}
    assert models == {"Slips", "invalid", "mentions", "unordered", "anyone", "oracle"}
    page = results.report.read_text()
    assert "incomplete: wrong sign at step" in page and "list what it derives" in page
    assert all("measure execution and not" in " ".join(t.split()) for t in (page, str(results)))
    assert (
        sorites.test(Slips, **settings, examples=20, per_length=5, out=tmp_path).rows
        == results.rows
    )


def test_reach_finds_a_slip_rate_and_sees_that_no_shortcut_is_near(tmp_path):
    results = sorites.reach(Slips(once_in=20), family="machine", budget=100, out=tmp_path)
    (model,) = results.models
    assert model["low"] < np.log(0.5) / np.log(19 / 20) < model["high"]
    assert model["beyond_shortcut"] and model["shortcut"]["status"] == "below 1"


@pytest.mark.parametrize("command", ["test", "reach"])
@pytest.mark.parametrize(
    ("model", "logic", "message"),
    [
        ("fixpoint", "datalog", "fixpoint picks premises"),
        ("lookup", "datalog", "lookup cannot take the datalog logic"),
        ("unsigned", "horn", "unsigned cannot take the horn logic"),
    ],
)
def test_a_model_is_refused_before_any_data(cli, monkeypatch, command, model, logic, message):
    monkeypatch.setattr("sorites.families.family.Family.pairs", None)
    status, _, error = cli(command, "--models", model, "--logic", logic)
    assert status == 2 and message in error


def test_a_derivation_may_be_strings_with_any_names(tmp_path):
    data = sorites.generate(4, length=2, family="machine", split="train")
    proofs = [list(map(data.text_of, example.proof)) for example in data]
    assert sorites.grade(data, proofs).accuracy == 1
    with pytest.raises(sorites.InputError, match="is no derivation"):
        sorites.grade(data, [[[1, 2], [3]]] * 4)

    class Invents:
        def predict(self, questions):
            return [["zork(zork)", questions.text_of(q.hypothesis)] for q in questions]

    settings = {"length": 1, "tests": "initial", "examples": 20, "per_length": 1}
    sorites.test(Invents, logic="datalog", **settings, out=tmp_path)
    shown = list(transcripts(tmp_path, Filter("", "", (), "", "")))
    assert {(each["verdict"], each["cited"][0]) for each in shown} == {("invented", None)}


def test_a_torch_module_is_refused_too():
    torch = pytest.importorskip("torch")
    with pytest.raises(sorites.InputError, match="picks premises"):
        sorites.test(lambda: torch.nn.Linear(2, 2), logic="datalog")


def test_a_served_model_gets_room_for_a_long_derivation():
    def limit(model="openai:m", **settings):
        (spec,) = reach_study(models=model, base_url="http://127.0.0.1:1/v1", **settings).models
        return spec.token_limit[1]

    assert (limit(), limit(family="machine")) == (1024, 16_384)
    assert limit("openai:m(max_tokens=99)", family="machine") == 99


def test_a_step_that_is_no_formula_names_its_question():
    with pytest.raises(sorites.InputError, match="question 1 is no derivation"):
        sorites.grade(sorites.generate(2, logic="datalog", length=1), [[], ["foo("]])

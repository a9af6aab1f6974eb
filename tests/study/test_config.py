from pathlib import Path

import pytest
from support.studies import ROOT

from sorites.api.studies import study
from sorites.models.registry import baselines_for

GRID = """
models = ["local", {name = "mlp", hidden = [4, 8]}]
kb = ["default", {shape = "chain", constants = 6, seed = [0, 1]}]
tests = ["initial", "rename"]
seeds = 2
"""


def test_a_dry_run_lists_the_grid_and_writes_nothing(quick, cli):
    Path("grid.toml").write_bytes(GRID.replace("\n", "\r\n").encode("utf-8-sig"))
    status, out, _ = cli("run", "grid.toml", "--dry-run")
    runs = [line for line in out.splitlines() if line.startswith("to run")]
    # Two settings and the baselines, on three KBs, with two seeds. The tests share a training.
    assert status == 0 and len(set(runs)) == (2 + len(baselines_for("implication"))) * 3 * 2
    assert "to run  mlp(hidden=8), initial, rename, seed 1, chain-6-seed1" in runs
    assert [path.name for path in Path().iterdir()] == ["grid.toml"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "models is missing"),
        ('models = ["mlp"\nseeds = 2', "line 2"),
        ('models = "mlp"\nseed = 2', 'Did you mean "seeds"'),
        ('models = "mlp"\nseeds = 0', "seeds should be greater"),
        ('models = "mpl"', 'Did you mean "mlp"'),
        ('models = ["mlp", "mlp"]', "More than one model"),
        ('models = [{name = "mlp", hiden = 3}]', "hidden"),
        ("models = [{hidden = 3}]", "needs a name"),
        ('models = [{name = "mlp", hidden = []}]', "0 combinations"),
        ('models = "mlp"\ntests = ["longr"]', 'Did you mean "longer"'),
        ('models = "mlp"\ntraining = "all"', "training should be"),
        ('models = "mlp"\nkb = ["absent.kb"]', "absent.kb"),
        ('models = "mlp"\nkb = [{shape = "chain", depht = 3}]', 'Did you mean "depth"'),
        ("models = " + "[" * 5000 + "]" * 5000, "nest"),
    ],
    ids=range(14),
)
def test_a_mistake_is_named(quick, cli, text, message):
    Path("bad.toml").write_text(text)
    status, _, err = cli("run", "bad.toml")
    assert status == 2 and "bad.toml" in err and message in err
    assert not Path("results").exists()


@pytest.mark.parametrize("path", sorted((ROOT / "studies").glob("*.toml")), ids=lambda p: p.name)
def test_the_ready_studies_read(path):
    assert {model.label for model in study(path).models} - {*baselines_for("implication")}

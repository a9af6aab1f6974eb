"""The probe of each step of a chain, on models whose states are known, and on tiny networks."""

import csv
import json
import re
import zlib
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
import transformers
from support.tiny_models import save_tiny

from sorites.analysis.chain_probes import probe_chains
from sorites.families.family import family_of
from sorites.models.language.local import LocalModel
from sorites.report.probes import chain_page
from sorites.text.silent import Choice

LAYERS = 4


def code(text):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=6)


class Known:
    """Every layer holds both names, their places and noise. It also holds what `knows` says."""

    form = None

    def __init__(self, knows):
        self.knows = knows

    def states_after(self, choices):
        graph = nx.DiGraph(re.findall(r"(\w+) -> (\w+)", choices[0].prompt))
        return np.array([[self.state(graph, c, e.strip()) for e in c.endings] for c in choices])

    def state(self, graph, asked, end):
        start = asked.lead.split()[-2]
        places = [
            f"{asked.prompt}\n".find(f"{name}{after}") for name in (start, end) for after in " \n"
        ]
        surface = [*code(start), *code(end), *code(start) * code(end), *places]
        surface += [places[0] < places[2], abs(places[0] - places[2])]
        steps = nx.shortest_path_length(graph, start).get(end, 99) if graph else 99
        noise = code(asked.text + end)[:LAYERS] / 20
        return [[*surface, noise[n] + self.knows(steps, n)] for n in range(LAYERS)]


def test_a_step_is_read_where_it_is_held_and_never_from_names_or_places():
    def knows(steps, layer):
        return (steps, layer) in {(1, 1), (1, 2), (1, 3), (3, 2)}

    twins = family_of(None, {"length": 3}).pairs(range(160), 0, "test", 0)
    probes = probe_chains(Known(knows), twins, (), lambda done: None)
    for probe in probes:
        assert probe.accuracy > 0.95 if knows(probe.step, probe.layer) else probe.accuracy < 0.68
        assert probe.control < 0.68 and probe.n == 80
    assert [row[1] for row in chain_page("known", probes)[1].rows] == ["1", "none", "2"]


@pytest.mark.parametrize("family", ["llama", "alibi", "t5"])
def test_the_states_are_those_of_each_whole_text(tmp_path, family):
    name = save_tiny(tmp_path, family)
    choices = [Choice("a -> b", lead, (" b", " cd")) for lead in ("So a ->", "So e ->")]
    states = LocalModel(name, silent=True).states_after(choices)
    encode = transformers.AutoTokenizer.from_pretrained(name).encode
    network = transformers.AutoModel.from_pretrained(name)
    if family == "t5":
        said = torch.tensor([[0, *encode("So e -> b")]])
        made = network(torch.tensor([encode("a -> b")]), None, said, output_hidden_states=True)
        layers = made.decoder_hidden_states
    else:
        row = torch.tensor([encode("a -> b\nSo e -> b")])
        layers = network(row, output_hidden_states=True).hidden_states
    expected = np.array([layer[0, -1].detach() for layer in layers])
    assert states.shape == (2, 2, 3, 32)
    assert states[1, 0] == pytest.approx(expected, rel=1e-3, abs=1e-2)


def test_one_command_probes_a_model_by_its_name(quick, cli, tmp_path):
    name = f"hf:{save_tiny(tmp_path / 'tiny')}"
    status, out, err = cli("probe", name, "--length", 1, "--kbs", 100, "--layers", "0,2", "--json")
    assert status == 0, err
    folder = Path(json.loads(out)["page"]).parent
    rows = list(csv.DictReader((folder / "probes.csv").read_text().splitlines()))
    assert [(row["layer"], row["n"]) for row in rows] == [("0", "50"), ("2", "50")]
    assert float(rows[0]["accuracy"]) == 0.5 and (folder / "layers.pdf").stat().st_size
    for options, message in [
        ((name, "--kbs", 10), "kbs must be from 100"),
        ((name, "--layers", 9), "layer"),
        ((name, "--model", "x"), "no run to choose"),
        ((f"{name}(finetune=true)",), "name the folder"),
    ]:
        status, _, err = cli("probe", *options)
        assert status == 2 and message in " ".join(err.split())


def test_a_silently_tuned_model_is_probed_from_its_study(quick, no_shortcuts, cli, tmp_path):
    tuning = ("--finetune", "--train-lengths", 1, "--examples", 20, "--budget", 20)
    name = f"hf:{save_tiny(tmp_path / 'tiny')}"
    status, out, err = cli("reach", "--models", name, "--silent", *tuning, "--out", "tuned")
    assert status == 0 and "20 replies took" in " ".join(out.split()), out + err
    status, out, err = cli("probe", "tuned", "--length", 1, "--kbs", 100, "--layers", 2)
    assert status == 0 and "50 held-out KBs" in out, err

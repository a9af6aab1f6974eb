"""Your own PyTorch model. Run: sorites test --models examples/torch_model.py:Net"""

from torch import nn


class Net(nn.Module):
    def __init__(self, sizes, width=64):
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(sizes.features, width), nn.ReLU())
        self.read = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.score = nn.Linear(2 * width, 1)

    def forward(self, x):  # (batch, premises, features): each premise, joined with the hypothesis
        states, _ = self.read(self.embed(x))
        return self.score(states)  # a logit for each premise: is it in the proof?

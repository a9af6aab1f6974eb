"""Token sequences packed into one row, in which whatever they start with stands only once.

Each token keeps the position that it has in its own sequence, and attends only to that sequence,
so a causal model computes for it what it would compute for the sequence alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

Tokens = list[int]

# Attention over the row is dense, so past this size a second row costs less than a longer one.
_MOST_BRANCH_TOKENS = 1024


class Tree:
    """Sorted sequences share the most. The first one lies whole at the start of the row."""

    def __init__(self, sequences: Sequence[Tokens]) -> None:
        self.tokens: Tokens = []
        self.positions: list[int] = []
        self.paths: list[list[int]] = []
        """For each sequence, the places of its tokens in the row."""
        self._owners: list[int] = []
        for number, sequence in enumerate(sequences):
            shared = common_start(sequences[number - 1], sequence) if number else 0
            self.paths.append(self.paths[-1][:shared] if number else [])
            for token in sequence[shared:]:
                self.append(number, token)

    def __len__(self) -> int:
        return len(self.tokens)

    def append(self, sequence: int, token: int) -> None:
        self.positions.append(len(self.paths[sequence]))
        self.paths[sequence].append(len(self))
        self._owners.append(sequence)
        self.tokens.append(token)

    def inputs(
        self, part: range, dtype: torch.dtype, device: torch.device
    ) -> dict[str, torch.Tensor]:
        """What the network needs to read this part of the row, given a cache of all before it."""
        start, stop = part.start, part.stop
        on_path = np.zeros((len(self.paths), len(self)), dtype=bool)
        for row, path in zip(on_path, self.paths, strict=True):
            row[path] = True
        sees = torch.from_numpy(on_path[self._owners[start:stop], :stop]).tril(start)
        mask = torch.zeros(sees.shape, dtype=dtype)
        mask.masked_fill_(~sees, torch.finfo(dtype).min)
        inputs = {
            "input_ids": torch.tensor([self.tokens[start:stop]]),
            "position_ids": torch.tensor([self.positions[start:stop]]),
            "attention_mask": mask[None, None],
        }
        return {name: tensor.to(device) for name, tensor in inputs.items()}


def groups(sequences: Sequence[Tokens], most: int) -> Iterator[list[int]]:
    """The indices of the sequences, in sorted order, cut into as much as one tree should hold."""
    group: list[int] = []
    branch_tokens = 0
    for index in sorted(range(len(sequences)), key=sequences.__getitem__):
        if group:
            sequence = sequences[index]
            branch_tokens += len(sequence) - common_start(sequences[group[-1]], sequence)
            if len(group) == most or branch_tokens > _MOST_BRANCH_TOKENS:
                yield group
                group, branch_tokens = [], 0
        group.append(index)
    if group:
        yield group


def common_start(first: Tokens, second: Tokens) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))

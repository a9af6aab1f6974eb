"""Logistic regression on rows with a few active features, by Newton's method.

A study solves one for each premise of each training set, which is thousands, so the cost of a
general solver's every call would outweigh the arithmetic.
"""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Floats, Ints

PENALTY = 0.005
_TOLERANCE = 1e-4
_MOST_STEPS = 60


@kernel()
def fit_logistic(features: Ints, targets: Bools, count: int) -> Floats:
    """Minimise the summed loss plus PENALTY·‖w‖². Returns `count` weights, then the free bias."""
    weights = np.zeros(count + 1)
    weights[count] = np.log((targets.sum() + 0.5) / (len(targets) - targets.sum() + 0.5))
    loss, probabilities = _evaluate(features, targets, weights)
    for _ in range(_MOST_STEPS):
        gradient = _gather(features, probabilities - targets, weights)
        if _dot(gradient, gradient) < _TOLERANCE**2:
            break
        step = _newton_step(features, probabilities * (1 - probabilities), gradient)
        for _ in range(30):
            new_loss, probabilities = _evaluate(features, targets, weights - step)
            if new_loss <= loss:
                break
            step /= 2
        weights, loss = weights - step, new_loss
    return weights


@kernel(fastmath=True)
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for index in range(len(a)):
        total += a[index] * b[index]
    return total


@kernel()
def _logits(features: Ints, weights: Floats) -> Floats:
    logits = np.empty(len(features))
    for row in range(len(features)):
        total = 0.0
        for slot in range(features.shape[1]):
            total += weights[features[row, slot]]
        logits[row] = total + weights[-1]
    return logits


@kernel()
def _gather(features: Ints, values: Floats, weights: Floats) -> Floats:
    """The transposed design matrix times `values`, plus the penalty's slope at `weights`."""
    sums = 2 * PENALTY * weights
    for row in range(len(features)):
        for slot in range(features.shape[1]):
            sums[features[row, slot]] += values[row]
    sums[-1] = values.sum()
    return sums


@kernel()
def _evaluate(features: Ints, targets: Bools, weights: Floats) -> tuple[float, Floats]:
    loss = PENALTY * _dot(weights[:-1], weights[:-1])
    values = _logits(features, weights)
    for row, logit in enumerate(values):
        small = np.exp(-abs(logit))
        loss += np.log1p(small) + max(-logit if targets[row] else logit, 0.0)
        values[row] = (1.0 if logit > 0 else small) / (1 + small)
    return loss, values


@kernel()
def _newton_step(features: Ints, curvatures: Floats, gradient: Floats) -> Floats:
    """Solve Hessian · step = gradient roughly, by conjugate gradients scaled by the diagonal."""
    diagonal = _gather(features, curvatures, np.ones(len(gradient))) + 1e-12
    step, residual = np.zeros(len(gradient)), gradient.copy()
    direction = residual / diagonal
    size = _dot(residual, direction)
    enough = 0.01 * size
    for _ in range(len(gradient)):
        image = _gather(features, curvatures * _logits(features, direction), direction)
        length = size / _dot(direction, image)
        step += length * direction
        residual -= length * image
        scaled = residual / diagonal
        size, previous = _dot(residual, scaled), size
        if size <= enough:
            break
        direction = scaled + size / previous * direction
    return step

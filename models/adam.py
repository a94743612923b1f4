"""The optimiser of the small networks that need no PyTorch: Adam, with decoupled weight decay."""

from collections.abc import Sequence

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.compiled import Float32s, compiled

# AdamW's usual values. The weight decay is multiplied by the learning rate.
BETA1, BETA2, WEIGHT_DECAY = 0.9, 0.999, 0.1
# Larger than usual, so that a weight with a tiny gradient doesn't take a full step.
EPSILON = 1e-5
WARM_UP = 0.05


def lr_schedule(step: int, steps: int) -> float:
    """The learning rate's multiplier: a linear warm-up, then a linear decay to 0."""
    done = (step + 0.5) / steps
    return min(done / WARM_UP, 1 - done)


class Adam:
    def __init__(self, weights: Sequence[Floats]) -> None:
        """Each step changes the `weights` in place, so they must be contiguous float32."""
        self.weights, self.steps = weights, 0
        self.means, self.squares = ([np.zeros_like(array) for array in weights] for _ in range(2))

    def step(self, gradients: Sequence[Floats], rate: float) -> None:
        self.steps += 1
        unbiased = np.sqrt(1 - BETA2**self.steps) / (1 - BETA1**self.steps)
        rates = np.array([1 - BETA1, 1 - BETA2, 1 - rate * WEIGHT_DECAY, rate * unbiased, EPSILON])
        for arrays in zip(self.weights, gradients, self.means, self.squares, strict=True):
            weights, gradient, mean, square = (array.reshape(-1) for array in arrays)
            _update(weights, gradient, mean, square, rates)


@compiled
def _update(
    weights: Float32s, gradient: Float32s, mean: Float32s, square: Float32s, rates: Float32s
) -> None:
    of_mean, of_square, decay, step, epsilon = rates[0], rates[1], rates[2], rates[3], rates[4]
    for at in range(len(weights)):
        mean[at] += of_mean * (gradient[at] - mean[at])
        square[at] += of_square * (gradient[at] * gradient[at] - square[at])
        weights[at] = weights[at] * decay - step * mean[at] / (np.sqrt(square[at]) + epsilon)

"""The optimiser of the small networks that need no PyTorch: Adam, with decoupled weight decay."""

from collections.abc import Sequence

import numpy as np

from shortlist.competition.arrays import Floats

# The usual rates of forgetting, and the weights' decay for each unit of the learning rate.
MOMENTUM, MEMORY, DECAY = 0.9, 0.999, 0.1
# Keeps a weight that has had next to no gradient from taking a whole step.
EPSILON = 1e-5
WARM_UP = 0.05


def ramp(step: int, steps: int) -> float:
    """The share of the learning rate: it rises over the `WARM_UP` share, and then falls to 0."""
    done = (step + 0.5) / steps
    return min(done / WARM_UP, 1 - done)


class Adam:
    def __init__(self, weights: Sequence[Floats]) -> None:
        """Each step changes the `weights` in place."""
        self.weights, self.steps = weights, 0
        self.means, self.squares = ([np.zeros_like(array) for array in weights] for _ in range(2))

    def step(self, gradients: Sequence[Floats], rate: float) -> None:
        self.steps += 1
        unbiased = np.sqrt(1 - MEMORY**self.steps) / (1 - MOMENTUM**self.steps)
        for array, slope, mean, square in zip(
            self.weights, gradients, self.means, self.squares, strict=True
        ):
            mean += (1 - MOMENTUM) * (slope - mean)
            square += (1 - MEMORY) * (slope * slope - square)
            array *= 1 - rate * DECAY
            array -= np.float32(rate * unbiased) * mean / (np.sqrt(square) + EPSILON)

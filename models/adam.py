"""The optimiser of the small networks that need no PyTorch: Adam, with decoupled weight decay."""

from collections.abc import Sequence

import numpy as np

from shortlist.competition.arrays import Floats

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
        """Each step changes the `weights` in place."""
        self.weights, self.steps = weights, 0
        self.means, self.squares = ([np.zeros_like(array) for array in weights] for _ in range(2))

    def step(self, gradients: Sequence[Floats], rate: float) -> None:
        self.steps += 1
        unbiased = np.sqrt(1 - BETA2**self.steps) / (1 - BETA1**self.steps)
        for array, gradient, mean, square in zip(
            self.weights, gradients, self.means, self.squares, strict=True
        ):
            mean += (1 - BETA1) * (gradient - mean)
            square += (1 - BETA2) * (gradient * gradient - square)
            array *= 1 - rate * WEIGHT_DECAY
            array -= np.float32(rate * unbiased) * mean / (np.sqrt(square) + EPSILON)

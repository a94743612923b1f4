"""Fast prediction with LightGBM's trees, vectorised over the rows.

LightGBM walks each row down each tree, and mispredicts a branch at about every other node. Small
trees are many times faster, to the same bits, if every split is tested on many rows at once.

A node goes by the number of its leftmost leaf. So a row's number changes only when it goes right.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.compiled import Float32s, Float64s, Int32s, compiled

if TYPE_CHECKING:
    from lightgbm import Booster

# Rows go through the trees this many at a time, so that their features stay in the CPU's cache.
ROWS = 1024

# A feature, the node that is split, its right child, whether NaN goes there, and the threshold.
Split: TypeAlias = tuple[int, int, int, bool, float]


@dataclass(frozen=True)
class Forest:
    starts: Ints  # (trees + 1,) in the splits, where a parent comes before its children
    splits: Ints  # (splits, 4) all of a Split but its threshold
    thresholds: Floats  # (splits,) float32
    values: Floats  # (leaves,) of all the trees

    @classmethod
    def of(cls, booster: "Booster") -> Self:
        starts, splits, values = [0], list[Split](), list[float]()
        for tree in booster.dump_model()["tree_info"]:
            splits += _splits(tree["tree_structure"], values)
            starts.append(len(splits))
        table = np.reshape(splits, (-1, 5))
        return cls(
            np.array(starts), table[:, :4].astype(np.int32), _down(table[:, 4]), np.array(values)
        )

    def predict(self, columns: Floats) -> Floats:
        """(rows,) raw scores, from (features, rows) float32 with no infinity."""
        scores, nodes = np.zeros(columns.shape[1]), np.empty(ROWS, np.int32)
        _add_trees(self.starts, self.splits, self.thresholds, self.values, columns, nodes, scores)
        return scores


def _splits(node: dict[str, Any], values: list[float]) -> list[Split]:
    """The splits from `node` down. Its leaves are added to `values`, from left to right."""
    if "leaf_value" in node:
        values.append(node["leaf_value"])
        return []
    own, on_left = len(values), _splits(node["left_child"], values)
    right, on_right = len(values), _splits(node["right_child"], values)
    # LightGBM reads NaN as 0 in a feature that had no NaN in training.
    nan_left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
    return [
        (node["split_feature"], own, right, not nan_left, node["threshold"]),
        *on_left,
        *on_right,
    ]


def _down(exact: Floats) -> Floats:
    """Rounded down, a float32 threshold divides float32 values as the float64 one does."""
    nearest = exact.clip(max=np.finfo(np.float32).max).astype(np.float32)
    return np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)


@compiled
def _add_trees(
    starts: Int32s,
    splits: Int32s,
    thresholds: Float32s,
    values: Float64s,
    columns: Float32s,
    nodes: Int32s,
    scores: Float64s,
) -> None:
    for first in range(0, len(scores), len(nodes)):
        sums = scores[first : first + len(nodes)]
        for tree in range(len(starts) - 1):
            for row in range(len(sums)):
                nodes[row] = starts[tree] + tree  # A tree has one more leaf than splits.
            for split in range(starts[tree], starts[tree + 1]):
                column, threshold = columns[splits[split, 0], first:], thresholds[split]
                own, step = splits[split, 1], splits[split, 2] - splits[split, 1]
                if splits[split, 3]:  # NaN fails every comparison.
                    for row in range(len(sums)):
                        nodes[row] += step * ((not column[row] <= threshold) & (nodes[row] == own))
                else:
                    for row in range(len(sums)):
                        nodes[row] += step * ((column[row] > threshold) & (nodes[row] == own))
            for row in range(len(sums)):
                sums[row] += values[np.uint32(nodes[row])]

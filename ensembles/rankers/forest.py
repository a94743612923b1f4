"""Fast prediction with LightGBM's trees, vectorised over the rows.

LightGBM walks each row down each tree, and mispredicts a branch at about every other node. Small
trees are several times faster, to the same bits, if every node is tested on all the rows at once.
With LightGBM's own `predict`, a run on Hahow takes a quarter more processor time.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shortlist.competition.arrays import Floats

if TYPE_CHECKING:
    from lightgbm import Booster


Node: TypeAlias = "_Split | np.uint8"  # a leaf is its number, which is below MAX_LEAVES


@dataclass(frozen=True)
class _Split:
    feature: int
    test: np.ufunc  # a comparison with the threshold, which NaN fails
    threshold: np.float32
    passed: Node
    failed: Node


@dataclass(frozen=True)
class Forest:
    trees: list[tuple[Node, Floats]]  # a root, and the (leaves,) values

    @classmethod
    def of(cls, booster: "Booster") -> Self:
        trees = []
        for tree in booster.dump_model()["tree_info"]:
            values = np.zeros(tree["num_leaves"])
            trees.append((_parse(tree["tree_structure"], values), values))
        return cls(trees)

    def predict(self, columns: Floats) -> Floats:
        """(rows,) raw scores, from (features, rows) float32 with no infinity."""
        scores = np.zeros(columns.shape[1])
        for root, values in self.trees:
            scores += values.take(_leaves(root, columns))
        return scores


def _parse(node: dict[str, Any], values: Floats) -> Node:
    if "leaf_value" in node:
        values[leaf := node.get("leaf_index", 0)] = node["leaf_value"]
        return np.uint8(leaf)
    left, right = _parse(node["left_child"], values), _parse(node["right_child"], values)
    # Rounded down, a float32 threshold divides float32 values as the float64 one does.
    exact = min(node["threshold"], float(np.finfo(np.float32).max))
    threshold = np.float32(exact)
    if float(threshold) > exact:
        threshold = np.nextafter(threshold, np.float32(-np.inf))
    # LightGBM reads NaN as 0 in a feature that had no NaN in training.
    if node["default_left"] if node["missing_type"] == "NaN" else exact >= 0:
        return _Split(node["split_feature"], np.greater, threshold, right, left)
    return _Split(node["split_feature"], np.less_equal, threshold, left, right)


def _leaves(node: Node, columns: Floats) -> NDArray[np.uint8] | np.uint8:
    """(rows,) the leaf that each row would reach from `node`."""
    if not isinstance(node, _Split):
        return node
    passed, failed = _leaves(node.passed, columns), _leaves(node.failed, columns)
    # A branch-free `np.where(test, passed, failed)`.
    leaves = node.test(columns[node.feature], node.threshold).view(np.uint8)
    leaves *= passed ^ failed
    leaves ^= failed
    return leaves

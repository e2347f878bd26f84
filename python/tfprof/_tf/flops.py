"""FLOPs of ops, from the functions registered with RegisterStatistics."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tensorflow.python.framework import ops
from tensorflow.python.framework.tensor import Tensor
from tensorflow.python.framework.tensor_shape import TensorShape
from tensorflow.python.profiler.tfprof_logger import REGISTERED_FLOP_STATS

Rule = Callable[..., object]


def find_rule(op_type: str) -> Rule | None:
    try:
        rule: Rule = ops._stats_registry.lookup(f"{op_type},{REGISTERED_FLOP_STATS}")
    except LookupError:
        return None
    return rule


def count(op: ops.Operation) -> int | None:
    """Returns None if the op's rule needs a shape that is not known."""
    try:
        statistic = ops.get_stats_for_node_def(op.graph, op.node_def, REGISTERED_FLOP_STATS)
    except ValueError:
        return None
    return int(statistic.value) if statistic and statistic.value else 0


class _Watch(NamedTuple):
    tensor: Tensor
    # A tensor keeps the same object until set_shape, so identity tells of a change.
    shape: TensorShape
    dependents: set[ops.Operation]


class FlopTracker:
    """Counts an op again only when its count may have changed.

    TensorFlow's rules read the op's own attributes and shapes, and a complete shape is final.
    A user's rule may read anything, so it is asked every time.
    """

    def __init__(self) -> None:
        self._ops_by_type: dict[str, list[ops.Operation]] = defaultdict(list)
        self._rules: dict[str, Rule | None] = {}
        self._watches: dict[int, _Watch] = {}

    def update(self, new_ops: Iterable[ops.Operation]) -> dict[str, int]:
        """Returns the non-zero counts that are new, or may differ from the last ones."""
        stale = self._take_reshaped()
        for op in new_ops:
            self._ops_by_type[op.type].append(op)
            stale.add(op)
        for op_type, members in self._ops_by_type.items():
            rule = find_rule(op_type)
            if rule is not self._rules.get(op_type) or _is_users(rule):
                stale.update(members)
            self._rules[op_type] = rule
        counts = {}
        for op in stale:
            if self._rules[op.type] is not None:
                self._watch_shapes(op)
                if flops := count(op):
                    counts[op.name] = flops
        return counts

    def _take_reshaped(self) -> set[ops.Operation]:
        changed = [key for key, w in self._watches.items() if w.tensor.shape is not w.shape]
        return {op for key in changed for op in self._watches.pop(key).dependents}

    def _watch_shapes(self, op: ops.Operation) -> None:
        for tensor in *op.inputs, *op.outputs:
            if not tensor.shape.is_fully_defined():
                watch = self._watches.setdefault(id(tensor), _Watch(tensor, tensor.shape, set()))
                watch.dependents.add(op)


def _is_users(rule: Rule | None) -> bool:
    module = getattr(rule, "__module__", None) or ""
    return rule is not None and not module.startswith("tensorflow.python.")

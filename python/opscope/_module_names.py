"""Tells which module of a PyTorch model the running operator belongs to."""

import bisect
import contextlib
import weakref
from typing import Any, Iterator

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

_MOST_BOUNDARIES = 1_000_000


class ModuleNames:
    def __init__(self, model: Any) -> None:
        self._paths: "weakref.WeakKeyDictionary[Any, str]" = weakref.WeakKeyDictionary()
        self._parameters: dict[int, str] = {}
        self._running: list[str] = []
        self._optimizer = ""
        # Autograd numbers its nodes as the forward pass makes them. From each of these numbers on, that module ran.
        self._first_nodes: list[int] = []
        self._owners: list[str] = []
        if model is not None:
            self._learn(model)

    @contextlib.contextmanager
    def tracking(self) -> Iterator[None]:
        with contextlib.ExitStack() as hooks:
            hooks.enter_context(register_module_forward_pre_hook(self._enter))
            hooks.enter_context(register_module_forward_hook(self._leave, always_call=True))
            hooks.enter_context(register_optimizer_step_pre_hook(self._start_update))
            hooks.enter_context(register_optimizer_step_post_hook(self._end_update))
            yield

    def current(self) -> str:
        """`encoder.0` in the forward pass, `encoder.0@GRAD` in the backward pass, `Adam@UPDATE` in the optimizer."""
        if self._running:
            return self._running[-1]
        node = torch._C._current_autograd_node()
        if node is None:
            return self._optimizer
        if hasattr(node, "variable"):
            return self._parameters.get(id(node.variable), "") + "@GRAD"
        place = bisect.bisect_right(self._first_nodes, node._sequence_nr())
        return (self._owners[place - 1] if place else "") + "@GRAD"

    def _learn(self, root: Any) -> None:
        for path, module in root.named_modules():
            self._paths[module] = path or type(module).__name__
        self._parameters.update({id(parameter): path for path, parameter in root.named_parameters()})

    def _enter(self, module: Any, inputs: Any) -> None:
        if module not in self._paths:
            self._learn(module)
        self._running.append(self._paths[module])
        self._mark_boundary()

    def _leave(self, module: Any, inputs: Any, output: Any) -> None:
        # A recording may start inside a module.
        if self._running:
            self._running.pop()
        self._mark_boundary()

    def _mark_boundary(self) -> None:
        number = torch._C._autograd._get_sequence_nr()
        # A forward pass that is run again on autograd's own thread counts from its own zero.
        if self._first_nodes and number < self._first_nodes[-1]:
            return
        if len(self._owners) == _MOST_BOUNDARIES:
            del self._first_nodes[: _MOST_BOUNDARIES // 2], self._owners[: _MOST_BOUNDARIES // 2]
        self._first_nodes.append(number)
        self._owners.append(self._running[-1] if self._running else "")

    def _start_update(self, optimizer: Any, *arguments: Any) -> None:
        self._optimizer = type(optimizer).__name__ + "@UPDATE"

    def _end_update(self, *arguments: Any) -> None:
        self._optimizer = ""

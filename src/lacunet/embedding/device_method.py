"""The base class of the methods that can run on a GPU."""

from dataclasses import dataclass

from lacunet.core.graph import Graph
from lacunet.embedding.base import EmbeddingMethod
from lacunet.embedding.parameters import declare_parameter
from lacunet.gpu.devices import DEVICES, check_device, require_device_memory


@dataclass(kw_only=True, eq=False)
class DeviceMethod(EmbeddingMethod):
    """A method with a `device` parameter. That is no part of its `repr`, and so of no checkpoint key."""

    device: str = declare_parameter("cpu", "Where to compute; cuda needs the gpu extra.", choices=DEVICES, repr=False)

    def check_parameters(self) -> None:
        """Raise `InputError` if a parameter violates its constraint, or if `device` is unavailable."""
        super().check_parameters()
        check_device(self.device)

    def _estimate_device_memory(self, graph: Graph) -> float:
        """Return the peak bytes of `fit` on a GPU."""
        raise NotImplementedError

    def _check_memory(self, graph: Graph) -> None:
        job = f"{self.name} on {len(graph):,} nodes at {self.dim} dimensions"
        require_device_memory(self.device, self._estimate_device_memory(graph), job)
        super()._check_memory(graph)

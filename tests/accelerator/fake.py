"""A device called "fake", which computes on the CPU and refuses what CUDA or MPS would.

Importing this registers the device with torch for the rest of the process.
"""

from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("fake")
# So that `torch.tensor(data, device=...)` is a copy from the CPU, which the mode below sees.
torch._C._set_only_lift_cpu_tensors(True)
torch.autograd.set_multithreading_enabled(False)

DEVICE, CPU = torch.device("fake", 0), torch.device("cpu")
aten = torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class OnDevice(torch.Tensor):
    """torch itself refuses `.numpy()` on it."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        # A view of a weight shares its version counter, which an inference tensor cannot.
        with torch.inference_mode(False):
            tensor = cls._make_wrapper_subclass(
                cls, values.shape, values.stride(), dtype=values.dtype, device=DEVICE
            )
        tensor.values_on_cpu = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        raise RuntimeError(f"{operator} ran on the device outside StrictDevice")

    def tolist(self):
        return self.cpu().tolist()


class StrictDevice(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.ran = Counter()
        """The operators that ran on the device."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        leaves = tree_leaves((args, kwargs))
        inputs = {id(x.values_on_cpu): x for x in leaves if isinstance(x, OnDevice)}
        if not inputs and not any(isinstance(x, torch.device) and x != CPU for x in leaves):
            return operator(*args, **kwargs)
        with self:  # In inference mode, composite operators such as `to` arrive whole.
            if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        if operator.overloadpacket is not aten.copy_:
            _refuse_mixed_devices(operator, args, leaves)
        self.ran[operator.overloadpacket] += 1
        result = operator(*tree_map(_to_cpu, args), **tree_map(_to_cpu, kwargs))
        if kwargs.get("device") == CPU or (operator is aten.copy_.default and args[0].is_cpu):
            return result

        def to_device(x):
            if not isinstance(x, torch.Tensor):
                return x
            if x.dtype == torch.float64:
                raise TypeError(f"{operator} made float64, which MPS lacks")
            return inputs[id(x)] if id(x) in inputs else OnDevice(x)

        return tree_map(to_device, result)


def _refuse_mixed_devices(operator, args, leaves):
    """As on CUDA, only scalars and the indices into a device's tensor may stay on the CPU."""
    if operator.overloadpacket in INDEXING:
        leaves = [args[0], *args[2:]]
    on_cpu = any(isinstance(x, torch.Tensor) and x.is_cpu and x.ndim for x in leaves)
    moves = any(isinstance(x, torch.device) for x in leaves)
    if on_cpu and not moves:
        raise RuntimeError(f"{operator} was given tensors on two devices")


def _to_cpu(x):
    if isinstance(x, torch.device):
        return CPU
    return x.values_on_cpu if isinstance(x, OnDevice) else x

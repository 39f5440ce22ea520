"""BPR matrix factorisation in PyTorch, for GPUs."""

from bench.models.pytorch.model import TorchModel, TorchOptions


class TorchBPR(TorchModel[TorchOptions]):
    """BPR matrix factorisation in PyTorch: the loss of `bpr`, descended by Adam on any device."""

    name = "bpr_torch"
    label = "BPR (PyTorch)"

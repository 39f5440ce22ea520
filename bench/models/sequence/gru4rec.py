"""GRU4Rec (Hidasi et al. 2016) as benchmarks use it: embeddings, one GRU layer, a tied output."""

from torch import Tensor, nn

from bench.core.options import with_defaults
from bench.models.sequence.model import SequenceModel
from bench.models.sequence.options import SequenceOptions


class _Recurrent(nn.Module):
    def __init__(self, dim: int, dropout: float) -> None:
        super().__init__()
        self.before = nn.Sequential(nn.LayerNorm(dim), nn.Dropout(dropout))
        self.gru = nn.GRU(dim, dim, batch_first=True)
        self.after = nn.Sequential(nn.Dropout(dropout), nn.Linear(dim, dim))

    def forward(self, items: Tensor) -> Tensor:
        encoded: Tensor = self.after(self.gru(self.before(items))[0])
        return encoded


class GRU4Rec(SequenceModel[SequenceOptions]):
    """GRU4Rec: a recurrent network over the items so far (PyTorch)."""

    name = "gru4rec"
    label = "GRU4Rec"
    Options = with_defaults(SequenceOptions, dropout=0.3, epochs=15)

    def network(self) -> nn.Module:
        return _Recurrent(self.dim, self.options.dropout)

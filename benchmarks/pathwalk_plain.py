"""Transcribes Eq. 2-5 and the two-edge pattern as one would first write them.

The tests hold the product's results to these, and the benchmark holds its speed to them.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import gelu
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from textkin_models.pathwalk.paths import Paths
from textkin_models.pathwalk.sampling import Neighbours
from textkin_schema.options.pathwalk import WalkNetworkOptions

# Neo4j 5.26 plans this as a hash join of the edges of both ends.
TWO_EDGES = """
UNWIND range(0, size($ends) - 1) AS i
MATCH (a:Textkin {uid: $starts[i]}), (b:Textkin {uid: $ends[i]})
MATCH (a)-[:NEXT]->(k)-[:NEXT]->(b)
RETURN collect(i), collect(k.number)
"""
# The sum keeps the planner from starting at b too, so it walks both edges from a.
TWO_EDGES_WALKED = """
UNWIND range(0, size($ends) - 1) AS i
MATCH (a:Textkin {uid: $starts[i]})-[:NEXT]->(k)-[:NEXT]->(b) WHERE b.uid + 0 = $ends[i]
RETURN collect(i), collect(k.number)
"""


@dataclass(frozen=True)
class Padded:
    """A batch of word numbers and edge rows: B texts of L words, each with K neighbours."""

    lengths: Tensor  # [B]
    #: The word, the next word, and the edge between them.
    text: Tensor  # [3, B, L]
    #: The start, the neighbour, both edges, and the simplex, which is 0 for padding.
    around: Tensor  # [5, B, L, K]

    @classmethod
    def of(cls, paths: Paths, found: Neighbours, most: int, rows: dict[int, int]) -> Self:
        """`rows` gives each edge's row by its key."""
        size = len(paths), int(paths.lengths.max())
        text, around = np.zeros((3, *size), np.int64), np.zeros((5, *size, most), np.int64)
        texts = [words.tolist() for words in np.split(paths.words, paths.starts[1:])]
        for b, words in enumerate(texts):
            for i, (word, following) in enumerate(zip(words, [*words[1:], 0], strict=True)):
                text[:, b, i] = word, following, rows.get((word << 32) + following, 0)
        taken = np.zeros(size, int)
        for end, simplex, k in zip(found.ends, found.simplices, found.words.tolist(), strict=True):
            b, i = paths.text_of[end], paths.place[end]
            start = texts[b][i - simplex + 1]
            edges = rows.get((start << 32) + k, 0), rows.get((k << 32) + texts[b][i], 0)
            around[:, b, i, taken[b, i]] = start, k, *edges, simplex
            taken[b, i] += 1
        return cls(torch.tensor(paths.lengths), torch.tensor(text), torch.tensor(around))


class PlainPathWalk(nn.Module):
    """The network on padded batches, with none of the product's shortcuts."""

    def __init__(self, arrays: dict[str, NDArray[Any]], options: WalkNetworkOptions) -> None:
        """Take over a product model's weights, joining the blocks that the product splits."""
        super().__init__()
        given = {name: torch.tensor(array) for name, array in arrays.items()}

        def layer(*blocks: str) -> nn.Linear:
            weight = torch.cat([given[f"{block}.weight"] for block in blocks], dim=1)
            bias = next(given[name] for block in blocks if (name := f"{block}.bias") in given)
            linear = nn.Linear(weight.shape[1], len(weight))
            linear.load_state_dict({"weight": weight, "bias": bias})
            return linear

        def norm(name: str) -> nn.LayerNorm:
            made = nn.LayerNorm(options.width)
            made.load_state_dict({part: given[f"{name}.{part}"] for part in ("weight", "bias")})
            return made

        self.options, self.drop = options, nn.Dropout(options.dropout)
        self.x = nn.Embedding.from_pretrained(given["words"], freeze=False)
        self.e = nn.Embedding.from_pretrained(given["edges"], freeze=False)
        self.placeholder = nn.Parameter(given["placeholder"])
        self.w_e, self.w_v = layer("edge_own", "edge_difference"), layer("word")
        self.w_o = layer("departure", "neighbour", "arrival")
        self.w_1, self.w_2, self.w_c = layer("attention"), layer("score"), layer("classifier")
        self.norm_v, self.norm_k = norm("word_norm"), norm("neighbour_norm")
        self.lstm = nn.LSTM(
            options.width, options.hidden, 2, batch_first=True, dropout=options.dropout,
            bidirectional=True,
        )  # fmt: skip
        self.lstm.load_state_dict(
            {
                f"{part}_l{n // 2}{'_reverse' * (n % 2)}": given[f"lstms.{n}.{part}_l0"]
                for n in range(4)
                for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            }
        )

    def edge(self, rows: Tensor, tails: Tensor, heads: Tensor) -> Tensor:
        return gelu(self.w_e(self.drop(torch.cat([self.e(rows), heads - tails], dim=-1))))

    def forward(self, batch: Padded, added: Tensor | float = 0) -> Tensor:
        """`added` [B, L, d] joins the words between Eq. 4 and 5, as the label counts do."""
        words, following, rows = batch.text
        starts, neighbours, departures, arrivals, simplices = batch.around
        # Eq. 2
        x = self.x(words)
        has_edge = torch.arange(words.shape[1]) < batch.lengths[:, None] - 1
        leaving = self.edge(rows, x, self.x(following)) * has_edge[..., None]
        fused = torch.cat([x, leaving * self.options.text_edges], dim=-1)
        h = self.norm_v(gelu(self.w_v(self.drop(fused))))
        # Eq. 3
        x_k = self.x(neighbours)
        out = self.edge(departures, self.x(starts), x_k)
        out = torch.where(simplices[..., None] == 1, self.placeholder, out)
        back = self.edge(arrivals, x_k, x[:, :, None])
        n = self.norm_k(gelu(self.w_o(self.drop(torch.cat([out, x_k, back], dim=-1)))))
        # Eq. 4
        both = torch.cat([self.w_1(h)[:, :, None].expand_as(n), self.w_1(n)], dim=-1)
        scores = gelu(self.w_2(both)).squeeze(-1).masked_fill(simplices == 0, -1e9)
        phi = scores.softmax(dim=-1) * (simplices > 0)
        h = gelu(h + (phi[..., None] * n).sum(dim=2)) + added
        # Eq. 5
        packed = pack_padded_sequence(self.drop(h), batch.lengths, True, enforce_sorted=False)
        states, (last, _) = self.lstm(packed)
        if self.options.pooling == "last":
            pooled = torch.cat([last[-2], last[-1]], dim=1)
        else:
            pooled = pad_packed_sequence(states, True, -torch.inf)[0].max(dim=1).values
        return self.w_c(self.drop(pooled))

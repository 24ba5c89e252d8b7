"""Word nodes. A text's edge to a word weighs that word's TF-IDF."""

from typing import Any

from scipy.sparse import csr_array

from textkin_models.hin.kinds.kind import NodeKind, TextBatch
from textkin_schema.options.hgat import GraphOptions


class Words(NodeKind):
    """A node for each word of the graph's vocabulary."""

    label = "Word"

    @classmethod
    def type_names(cls, options: GraphOptions) -> list[str]:
        return [cls.label] if options.words else []

    @property
    def linked_in_shares(self) -> bool:
        return self.context.dense

    def links(self, batch: TextBatch) -> csr_array:
        return self.context.analyser.vocabulary.weights(batch.counts)[batch.original_of]

    def describe(self) -> list[dict[str, Any]]:
        vocabulary, fillers = self.context.analyser.vocabulary, self.context.analyser.fillers
        rarities = zip(vocabulary.words, vocabulary.idf.tolist(), strict=True)
        return [{"name": word, "idf": idf, "filler": word in fillers} for word, idf in rarities]

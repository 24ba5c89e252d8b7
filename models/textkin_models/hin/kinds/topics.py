"""Topic nodes. A text has edges to its likeliest LDA topics."""

from typing import Any

from scipy.sparse import csr_array

from textkin_models.hin.kinds.kind import NodeKind, TextBatch
from textkin_schema.arrays import Features


class Topics(NodeKind):
    """A node for each topic. With `topics=0` the type is there, and has no nodes."""

    label = "Topic"

    def links(self, batch: TextBatch) -> csr_array:
        topics = self.context.analyser.topics
        return topics.links(batch.counts, self.options.topics_per_text)[batch.original_of]

    def describe(self) -> list[dict[str, Any]]:
        analyser = self.context.analyser
        tops = analyser.topics.top_words(analyser.vocabulary.words, 10, analyser.fillers)
        return [
            {"number": number, "name": " ".join(top[:3]) or f"topic {number}", "words": top}
            for number, top in enumerate(tops)
        ]

    def features(self, corpus: TextBatch, links: csr_array) -> Features:
        if self.options.as_paper:
            return csr_array(self.context.analyser.topics.word_distributions())
        return super().features(corpus, links)

"""Measures the proposals of `discover`, beside k-means and BERTopic on the same vectors."""

from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from benchmarks import splits
from benchmarks.results import Results, markdown
from benchmarks.standalone import Setup, corpus_with
from textkin_models.advice.communities import Communities
from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import Floats, Ints

SETS = ["agnews", "tagmynews", "banking77"]
ENCODER = "intfloat/e5-small-v2"
TEXTS = 3000
METHODS = ["discover", "k-means", "BERTopic", "BERTopic with k-means", "discover, not told"]


def measure(data: Path, setup: Setup, results: Results, sets: list[str]) -> None:
    for name in sets or SETS:
        if f"discover {name}" in results:
            continue
        rows = splits.fixed_sample(data, name, TEXTS)
        corpus, labels = corpus_with(rows, []), [row["label"] for row in rows]
        bodies, count = list(corpus.bodies(corpus.uids)), len(set(labels))
        embedder = setup.resources(corpus, setup.options("hgat", {}, 0, ENCODER)).embedder
        vectors = embedder.unit_vectors(bodies)
        communities = Communities(unit_rows(vectors - vectors.mean(axis=0)))
        found = [
            communities.split(count),
            KMeans(count, n_init=10, random_state=0).fit_predict(vectors),
            *_bertopic(bodies, vectors, count),
            untold := communities.split(),
        ]
        nmi = (100 * normalized_mutual_info_score(labels, one) for one in found)
        figures = dict(zip(METHODS, nmi, strict=True))
        results[f"discover {name}"] = figures | {"proposed": untold.max() + 1}


def _bertopic(bodies: list[str], vectors: Floats, count: int) -> list[Ints]:
    """Use both of BERTopic's ways to a given number of topics. No text is left an outlier."""
    from bertopic import BERTopic
    from bertopic.dimensionality import BaseDimensionalityReduction
    from umap import UMAP

    # These are BERTopic's own settings, with a seed. Both ways share the one reduction.
    umap = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
    reduced = umap.fit_transform(vectors)

    class Reduced(BaseDimensionalityReduction):
        def transform(self, X: Floats) -> Floats:
            return reduced

    # The outliers count as one of `nr_topics`.
    merged = BERTopic(umap_model=Reduced(), nr_topics=count + 1)
    topics, _ = merged.fit_transform(bodies, vectors)
    if -1 in topics:
        topics = merged.reduce_outliers(bodies, topics, strategy="embeddings", embeddings=vectors)
    k_means = KMeans(count, n_init=10, random_state=0)
    cut, _ = BERTopic(umap_model=Reduced(), hdbscan_model=k_means).fit_transform(bodies, vectors)
    return [np.array(topics), np.array(cut)]


def tables(results: Results) -> str:
    found = {name: results[key] for name in SETS if (key := f"discover {name}") in results}
    rows = [
        [name, *(f"{one[method]:.1f}" for method in METHODS), f"{one['proposed']:.0f}"]
        for name, one in found.items()
    ]
    return markdown(["NMI", *METHODS, "Its classes"], rows)

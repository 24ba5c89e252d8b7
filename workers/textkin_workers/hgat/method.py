"""HGAT as a method: it trains on, and answers from, the subgraphs that Cypher fetches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from textkin_graphstore import projects
from textkin_graphstore.blobs import read_arrays, replace_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.graph import hin
from textkin_graphstore.graph.graphs import graph_uid
from textkin_models.hgat.memory import USUAL_WIDTH, Demand, largest_batch
from textkin_models.hin.nodes import ERASED, NodeTable, pack_features, unpack_features
from textkin_models.labels import Prompt
from textkin_models.learner import Learner, Trained
from textkin_models.text.language import SAMPLE, default_encoder
from textkin_schema.arrays import Ints
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job
from textkin_schema.keys import label_key
from textkin_schema.options.hgat import HASHTAGS, UNTUNED, GraphOptions, HgatRecipe
from textkin_schema.options.training import NO_ENCODER
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.reports import GraphInfo, ModelInfo
from textkin_workers.encoding import pin_encoder, planned_encoder
from textkin_workers.method import Method


class HgatMethod(Method[HgatRecipe]):
    """The presets `hgat`, `fast` and `hgat-paper`."""

    def plan(
        self, store: Store, job: Job, recipe: HgatRecipe, corpus: Corpus, classes: int
    ) -> EncoderRef | None:
        options = job.options.train
        # High effort usually joins the default encoder with one of twice its width.
        width = USUAL_WIDTH * (3 if recipe.high_effort and options.chooses_encoder else 1)
        largest_batch(Demand(len(corpus.uids), classes, width, recipe), store.settings)
        _check_linked(store, job.project, recipe.graph.link)
        if job.options.encoder or options.encoder == NO_ENCODER or options.chooses_encoder:
            return job.options.encoder
        sample = corpus.bodies(corpus.sample(SAMPLE))
        return pin_encoder(store, job.project, options.encoder or default_encoder(list(sample)))

    def build_graph(
        self,
        store: Store,
        job: Job,
        recipe: HgatRecipe,
        corpus: Corpus,
        prompts: Sequence[Prompt],
    ) -> Learner:
        ref = planned_encoder(store, job)
        return self.build_graph_with(store, job, recipe.changed(UNTUNED), corpus, prompts, ref)

    def build_graph_with(
        self,
        store: Store,
        job: Job,
        recipe: HgatRecipe,
        corpus: Corpus,
        prompts: Sequence[Prompt],
        ref: EncoderRef | None,
    ) -> Learner:
        from textkin_models.hgat.learner import learner_on
        from textkin_workers.hgat.building import stored_hin

        graph = stored_hin(store, job, recipe.graph, corpus, ref)
        return learner_on(graph, corpus, recipe, job.options.train.seed, prompts)

    def load(
        self,
        store: Store,
        project: str,
        info: ModelInfo,
        recipe: HgatRecipe,
        arrays: Mapping[str, NDArray[Any]],
    ) -> Trained:
        from textkin_models.hgat.cascade import load_model
        from textkin_workers.hgat.handover import take_hin

        return load_model(take_hin(store, project, info.graph), info, recipe, arrays)

    def erase(self, store: Store, project: str, graph: GraphInfo, texts: Mapping[int, str]) -> None:
        erase_texts(store, graph, np.array(list(texts), np.int64))

    def similarity_graph(self, recipe: HgatRecipe) -> GraphOptions | None:
        return None if recipe.graph.as_paper else recipe.graph


def _check_linked(store: Store, project: str, linked: tuple[str, ...]) -> None:
    columns = projects.extra_columns(store, project)
    for column in linked:
        if column != HASHTAGS and label_key(column) not in map(label_key, columns):
            raise InputError(
                f"No text has a value in a column {column!r} to link. Beside their ids, texts "
                f"and labels they have: {', '.join([*columns, HASHTAGS])}. "
                "--link none links no column."
            )


def erase_texts(store: Store, graph: GraphInfo, uids: Ints) -> None:
    """Remove texts from the graph's arrays. Their edges and vectors are deleted elsewhere."""
    owner = graph_uid(graph.id)
    table = NodeTable(**read_arrays(store, owner, "nodes"))
    erased = np.isin(table.uids[: len(table.keys)], uids)
    if not erased.any():
        return
    table = replace(table, keys=np.where(erased, ERASED, table.keys))
    if graph.encoder is None or cast(GraphOptions, graph.options).as_paper:
        _blank(store, owner, "Text", np.flatnonzero(~table.bodies_left))
    # The mean of one text is that text.
    lone, first = table.numbers(hin.linked_only_by(store, graph.id, uids)), 0
    for node_type, size in graph.nodes.items():
        _blank(store, owner, node_type, lone[(first <= lone) & (lone < first + size)] - first)
        first += size
    replace_arrays(store, owner, "nodes", table.to_arrays())


def _blank(store: Store, owner: int, node_type: str, rows: Ints) -> None:
    if not len(rows):
        return
    features = unpack_features(read_arrays(store, owner, f"features/{node_type}"))
    if isinstance(features, np.ndarray):
        features[rows] = 0
    else:
        features.data[np.isin(features.tocoo().row, rows)] = 0
        features.eliminate_zeros()
    replace_arrays(store, owner, f"features/{node_type}", pack_features(features))

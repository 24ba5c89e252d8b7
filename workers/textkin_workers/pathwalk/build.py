"""Builds a project's word digraph in Neo4j, unless the same one is there already."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Iterator

import numpy as np

from textkin_graphstore.blobs import write_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.graph import digraph, graphs
from textkin_models.pathwalk.paths import UNKNOWN, Paths, pair_words
from textkin_models.pathwalk.tokens import Units, choose_units, walk_tokens
from textkin_schema.arrays import Ints
from textkin_schema.jobs import Job
from textkin_schema.options.pathwalk import DigraphOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.reports import GraphInfo

_MOST_WORDS = 200_000
_SAMPLE = 1000


def digraph_for(
    store: Store, job: Job, options: DigraphOptions, listing: Listing, tag: str = ""
) -> GraphInfo:
    """Labels play no part in a graph, so new labels reuse it. Another `tag` gets another graph."""
    recipe = f"digraph {options.model_dump_json()} {tag}".encode()
    fingerprint = hashlib.sha256(recipe + np.sort(listing.uids).tobytes()).hexdigest()
    if found := graphs.hold_graph(store, job.project, fingerprint, job.id):
        return found
    if options.units == "auto":
        units = choose_units(sample_bodies(store, listing))
        options = options.model_copy(update={"units": units})
    info = _build(store, graphs.begin_graph(store, job.project, job.id), listing.uids, options)
    graphs.publish_graph(store, info, fingerprint)
    return info


def sample_bodies(store: Store, listing: Listing) -> list[str]:
    """In the order of their hashes: a fair sample, and the same one each time."""
    first = np.unique(listing.digests, return_index=True)[1][:_SAMPLE]
    return [body for _, body in texts.read_texts(store, listing.uids[first])]


def token_lists(store: Store, uids: Ints, units: Units) -> Iterator[list[str]]:
    for done, (_, body) in enumerate(texts.read_texts(store, uids)):
        if done % 1000 == 0:
            report_progress("Reading words", done, len(uids))
        yield walk_tokens(body, units)


def _build(store: Store, graph: str, uids: Ints, options: DigraphOptions) -> GraphInfo:
    assert options.units != "auto"
    # Words get passing numbers as they come, since the corpus is too large to keep as strings.
    passing: dict[str, int] = {}
    sequence, lengths = array("i"), []
    for tokens in token_lists(store, uids, options.units):
        sequence.extend(passing.setdefault(token, len(passing)) for token in tokens)
        lengths.append(len(tokens))
    counts = Counter(dict(zip(passing, np.bincount(sequence).tolist(), strict=True)))
    common = (word for word, count in counts.items() if count >= options.min_count)
    kept = sorted(common, key=lambda word: (-counts[word], word))[:_MOST_WORDS]
    numbers = np.full(len(passing), UNKNOWN, np.int32)
    numbers[[passing[word] for word in kept]] = np.arange(1, len(kept) + 1)
    paths = Paths(numbers[np.asarray(sequence)], np.array(lengths, np.int64))

    rare = {digraph.UNKNOWN_WORD: int((paths.words == UNKNOWN).sum())}
    tokens_written = digraph.write_tokens(store, graph, rare | {w: counts[w] for w in kept})
    keys, edge_counts = np.unique(paths.edges(), return_counts=True)
    tails, heads = (tokens_written[words] for words in pair_words(keys))
    for written in digraph.write_edges(store, tails, heads, edge_counts):
        report_progress("Writing the graph", written, len(keys))
    write_arrays(store, graphs.graph_uid(graph), "nodes", {"uids": uids, "lengths": paths.lengths})
    return GraphInfo(
        id=graph,
        family="pathwalk",
        options=options,
        encoder=None,
        nodes={"Text": len(uids), "Token": len(tokens_written)},
        edges={"NEXT": len(keys)},
        widths={},
        cut_short=0,
    )

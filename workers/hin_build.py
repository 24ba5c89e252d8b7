"""Builds a project's heterogeneous graph in Neo4j, unless the same one is there already."""

import hashlib

import numpy as np
from scipy.sparse import csr_array, vstack

from textkin.analysis.analyser import Analyser, unit_rows
from textkin.analysis.ann import ApproximateSearch
from textkin.analysis.exact import ExactSearch
from textkin.analysis.neighbours import Search, nearest
from textkin.graphstore import graphs, hin, texts
from textkin.graphstore.blobs import write_arrays, write_blob
from textkin.graphstore.connection import Store
from textkin.graphstore.texts import Listing
from textkin.graphstore.vectors import Vectors
from textkin.models.device import choose_device
from textkin.schema.arrays import Features, Floats, Ints
from textkin.schema.encoder import EncoderRef
from textkin.schema.hgat_options import GraphOptions
from textkin.schema.jobs import Job
from textkin.schema.keys import uid
from textkin.schema.progress import report_progress
from textkin.schema.reports import GraphInfo
from textkin.workers import encoding
from textkin.workers.hin_nodes import NodeTable, pack_features

_SEARCHES_PER_REPORT = 4096


def graph_for(
    store: Store, job: Job, options: GraphOptions, listing: Listing, ref: EncoderRef | None
) -> GraphInfo:
    """Labels play no part in a graph, so new labels reuse it."""
    recipe = f"{options.model_dump_json()} {ref and ref.identity}".encode()
    fingerprint = hashlib.sha256(recipe + np.sort(listing.uids).tobytes()).hexdigest()
    if found := graphs.hold_graph(store, job.project, fingerprint, job.id):
        return found
    # These are texts that came in after the job was planned.
    for payload in encoding.unencoded(store, job.project, ref, listing) if ref else []:
        encoding.encode(store, job, payload)
    graph = graphs.begin_graph(store, job.project, job.id)
    info = _build(store, job.project, graph, listing, ref, options)
    graphs.publish_graph(store, info, fingerprint)
    return info


def _build(
    store: Store,
    project: str,
    graph: str,
    listing: Listing,
    ref: EncoderRef | None,
    options: GraphOptions,
) -> GraphInfo:
    report_progress("Finding words and topics")
    digests, first, body_of = np.unique(listing.digests, return_index=True, return_inverse=True)
    copies = np.setdiff1d(np.arange(len(listing.uids)), first)
    order = np.concatenate([first, copies[np.argsort(body_of[copies], kind="stable")]])
    original_of = body_of[order]
    uids = {"Text": listing.uids[order]}

    vectors, cut = None, np.zeros(len(digests), bool)
    if ref:
        vectors, cut = Vectors(store, project, ref.identity).read(digests)
    bodies = [body for _, body in texts.read_texts(store, listing.uids[first])]
    analyser, counts = Analyser.fit(options, bodies, vectors)
    del bodies
    owner = graphs.graph_uid(graph)
    write_arrays(store, owner, "analyser", analyser.to_arrays())

    features: Features
    links = analyser.links(counts)
    if vectors is None:
        features = analyser.sparse_features(counts)
        write_arrays(store, owner, "features/Text", pack_features(features))
    else:
        features = analyser.dense_features(vectors)
    widths = {"Text": features.shape[1]}
    for node_type, linked in links.items():
        # A word or a topic is what its texts are, on average.
        means = unit_rows(csr_array(linked.T) @ features)
        write_arrays(store, owner, f"features/{node_type}", pack_features(means))
        widths[node_type] = means.shape[1]
        uids[node_type] = _write_nodes(store, graph, node_type, analyser)
    if vectors is not None and options.neighbours:
        links["Text"] = _similar_texts(store, owner, vectors, options)
    table = NodeTable(np.concatenate(list(uids.values())), digests, original_of)
    write_arrays(store, owner, "nodes", table.to_arrays())

    links = {node_type: linked[original_of] for node_type, linked in links.items()}
    written, total = 0, sum(linked.nnz for linked in links.values())
    for node_type, linked in links.items():
        for edges in hin.write_edges(
            store, graph, node_type, uids["Text"], uids[node_type], linked
        ):
            written += edges
            report_progress("Writing the graph", written, total)
    return GraphInfo(
        id=graph,
        options=options,
        encoder=ref,
        nodes={node_type: len(nodes) for node_type, nodes in uids.items()},
        edges={hin.RELATIONSHIPS[node_type]: linked.nnz for node_type, linked in links.items()},
        widths=widths,
        cut_short=int(cut[original_of].sum()),
    )


def _write_nodes(store: Store, graph: str, node_type: str, analyser: Analyser) -> Ints:
    described = enumerate(analyser.describe(node_type))
    nodes = [node | {"uid": uid(graph, node_type, number)} for number, node in described]
    hin.write_nodes(store, graph, node_type, nodes)
    return np.array([node["uid"] for node in nodes], np.int64)


def _similar_texts(store: Store, owner: int, features: Floats, options: GraphOptions) -> csr_array:
    search: Search
    if len(features) <= options.exact_up_to:
        search = ExactSearch(features, choose_device(store.settings.device))
    else:
        search = ApproximateSearch.build(features)
        write_blob(store, owner, "index", search.to_bytes())
    count, found = options.neighbours, []
    for start in range(0, len(features), _SEARCHES_PER_REPORT):
        report_progress("Finding similar texts", start, len(features))
        queries = features[start : start + _SEARCHES_PER_REPORT]
        found.append(nearest(search, features, queries, count, start + np.arange(len(queries))))
    return vstack(found, format="csr")

"""The sparse network against a slow, dense transcription of the paper's equations."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array, issparse
from torch.nn.functional import leaky_relu

from tests.graphs import mixed_graph
from textkin_models.backends.on_numpy import NUMPY
from textkin_models.backends.on_torch import TorchBackend
from textkin_models.hgat.blocks import inputs_for
from textkin_models.hgat.equations import AGREEMENT, LoadedHgat
from textkin_models.hgat.network import Hgat
from textkin_models.hgat.scoring import Scorer
from textkin_models.hgat.text_sums import TextSums
from textkin_models.hin.subgraphs import JoinedHin
from textkin_schema.arrays import ArrayHin
from textkin_schema.errors import InputError
from textkin_schema.options.hgat import NetworkOptions, Variant

CPU = TorchBackend(torch.device("cpu"))
AS_PRINTED = NetworkOptions(
    hidden=5, input_scale=1, shared_projection=False, weigh_types=False, edge_attention=False
)
AS_RELEASED = AS_PRINTED.model_copy(update={"form": "released", "shared_output": True})
DEFAULT = NetworkOptions(hidden=5)
PRESETS = pytest.mark.parametrize(
    "options", [AS_PRINTED, AS_RELEASED, DEFAULT], ids=["as printed", "as released", "default"]
)


def random_network(graph, options, seed):
    generator = torch.Generator().manual_seed(seed)
    network = Hgat(graph.node_types, 3, options, generator)
    for name, parameter in network.named_parameters():
        # A large map would put all of the type attention on one type.
        divisor = 20 if name.endswith(("map", "offset")) else 2
        parameter.data = torch.randn(parameter.shape, generator=generator) / divisor
    return network


def edge_score(attention, weight, receiver, sender):
    agreement = torch.cosine_similarity(receiver, sender, dim=0, eps=3e-5)
    return (1 + attention.gamma[0]) * weight.log() + (AGREEMENT + attention.gamma[1]) * agreement


def dense_layer(attention, h, adjacency, types, options):
    """Eq. 3-9 for one node at a time. `h` is already H_τ W_τ."""
    result, by_type = [], options.variant in ("hgat", "type-only")
    for v in range(len(h)):
        neighbours = [u for u in range(len(h)) if adjacency[v, u]]
        groups = [[u for u in neighbours if types[u] == kind] for kind in range(4)]
        if options.weigh_types:
            groups = [[u for u in group if u != v] for group in groups] + [[v]]
        a = []
        for kind, group in enumerate(groups):
            h_type = sum((adjacency[v, u] * h[u] for u in group), torch.zeros_like(h[v]))
            mu = attention.mu[:, :, kind].flatten()
            a.append(leaky_relu(mu @ torch.cat([h[v], h_type]), 0.2))  # Eq. 3
        powers = (torch.stack(a) * by_type).exp()
        if options.weigh_types:
            present = torch.tensor([bool(group) for group in groups])
            powers = powers * (attention.prior + attention.shift * by_type).exp() * present
        alpha = powers / powers.sum()  # Eq. 4
        total, fusion, nu = torch.zeros_like(h[v]), options.fusion, attention.nu.flatten()
        for kind, group in enumerate(groups):
            rivals = neighbours if options.variant == "gat-hin" else group
            scale = alpha[kind] if by_type or options.weigh_types else 1
            scale = 1 if options.variant == "gat-hin" else scale
            b = {
                u: leaky_relu(nu @ (scale * torch.cat([h[v], h[u]])), 0.2) for u in rivals
            }  # Eq. 5
            if options.edge_attention and options.variant != "gat-hin":
                b = {u: b[u] + edge_score(attention, adjacency[v, u], h[v], h[u]) for u in rivals}
            row_sum = sum(adjacency[v, u] for u in group)
            for u in group:
                beta = b[u].exp() / sum(other.exp() for other in b.values())  # Eq. 6
                f = adjacency[v, u]
                if options.variant in ("hgat", "node-only"):
                    f = (1 - fusion) * f + fusion * row_sum * beta  # Eq. 8
                elif options.variant == "type-only" and not options.weigh_types:
                    f = (1 - fusion) * f + fusion * 4 * alpha[kind] * f
                f = f * (alpha[kind] if options.weigh_types else 1)
                total = total + h[u] * (beta if options.variant == "gat-hin" else f)  # Eq. 9
        result.append(total)
    return torch.stack(result)


def released_layer(attention, h, bias, adjacency, types, options, first):
    """The authors' layer for one node at a time, with every message made and mapped in full."""
    result = []
    for i, t in enumerate(types):
        messages = []
        for s in range(4):
            group = [j for j in range(len(h)) if adjacency[i, j] and types[j] == s]
            weights = adjacency[i, group]
            if first and options.variant in ("hgat", "node-only"):
                p, q = attention.nu[t]
                beta = leaky_relu(p @ h[i] + h[group] @ q, 0.2).softmax(0)
                weights = (1 - options.fusion) * weights + options.fusion * weights.sum() * beta
            # Only texts have edges to other types, and a pair of types with none has no bias.
            messages.append(weights @ h[group] + bias * (0 in (s, t) or s == t))
        u = [attention.map[t] @ message + attention.offset[t] for message in messages]
        scores = torch.stack([attention.mu[t].flatten() @ torch.cat([own, u[t]]) for own in u])
        alpha = (leaky_relu(scores, 0.01) * (options.variant in ("hgat", "type-only"))).softmax(0)
        result.append(4 * alpha @ torch.stack(messages))
    return torch.stack(result)


def dense_logits(network, graph):
    options, types = network.options, graph.type_of.tolist()
    adjacency = torch.tensor(graph.adjacency.toarray())
    rows = [row for f in graph.features_by_type for row in (f.toarray() if issparse(f) else f)]

    def project(projection, vectors):
        matrices = [projection.matrices[0 if projection.shared else t] for t in types]
        return torch.stack([torch.as_tensor(x) @ w for x, w in zip(vectors, matrices, strict=True)])

    h, released = rows, options.form == "released" and "hin" not in options.variant
    for layer in range(1, options.layers + 1):
        projection, attention, bias = (
            getattr(network, f"{part}{layer}") for part in ("project", "attend", "bias")
        )
        h = (
            options.input_scale * project(projection, h)
            if layer == 1
            else project(projection, h.relu())
        )
        if released:
            h = released_layer(attention, h, bias, adjacency, types, options, layer == 1)
        else:
            later = layer > 1 and options.later_fusion is not None
            own = options.model_copy(update={"fusion": options.later_fusion}) if later else options
            h = dense_layer(attention, h, adjacency, types, own) + bias
    return h


def sparse_logits(network, graph, nodes):
    return network(*network.neighbourhood(graph, nodes))


@PRESETS
@pytest.mark.parametrize(("seed", "variant"), list(enumerate(["hgat"] * 3 + [*get_args(Variant)])))
def test_logits_and_gradients_equal_the_equations(options, seed, variant):
    options = options.model_copy(update={"variant": variant})
    graph = mixed_graph(seed, one_width=options.shared_projection)
    network = random_network(graph, options, seed)
    nodes = np.array([5, 0, 2])
    expected, actual = dense_logits(network, graph)[nodes], sparse_logits(network, graph, nodes)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)

    parameters = list(network.parameters())
    gradients = [
        torch.autograd.grad(logits.sin().sum(), parameters, materialize_grads=True)
        for logits in (actual, expected)
    ]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@PRESETS
@pytest.mark.parametrize("variant", get_args(Variant))
def test_numpy_gives_the_scores_and_attention_that_torch_does(options, variant):
    options, nodes = options.model_copy(update={"variant": variant}), np.arange(7)
    graph = mixed_graph(3, one_width=options.shared_projection)
    network = random_network(graph, options, 3)
    loaded = LoadedHgat(network.to_arrays(), 3, options, NUMPY)
    found = [
        (one.stored(nodes), one.attention(nodes).data, one.type_attention(nodes, graph))
        for one in (Scorer(loaded, graph, 0.4), Scorer(network, graph, 0.4))
    ]
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@PRESETS
@pytest.mark.parametrize("layers", [3, 4])
def test_more_layers_follow_the_equations_in_training_and_once_loaded(options, layers):
    options, nodes = (
        options.model_copy(update={"layers": layers, "later_fusion": 0.2}),
        np.array([5, 0, 2]),
    )
    graph = mixed_graph(layers, one_width=options.shared_projection)
    network = random_network(graph, options, layers)
    expected = dense_logits(network, graph)[nodes].detach()
    torch.testing.assert_close(sparse_logits(network, graph, nodes), expected, atol=1e-4, rtol=1e-4)
    loaded = Scorer(LoadedHgat(network.to_arrays(), 3, options, NUMPY), graph, 0)
    np.testing.assert_allclose(loaded.stored(nodes), expected[:, :3].softmax(1), atol=1e-4)


@pytest.mark.parametrize("options", [AS_PRINTED, AS_RELEASED], ids=["as printed", "as released"])
@pytest.mark.parametrize("seed", range(3))
def test_summing_sparse_texts_before_projecting_them_changes_nothing(options, seed):
    """A new text is numbered after the stored nodes, so the senders' types are out of order."""
    stored = mixed_graph(seed)
    texts, *others = stored.features_by_type
    texts = csr_array(texts * (texts > 0.3))
    row = csr_array(np.append(stored.adjacency.toarray()[3], 0.5)[None].astype("f4"))
    new = ArrayHin(stored.node_types, [texts[1:2], *(f[:0] for f in others)], row, first=15)
    graph = JoinedHin(replace(stored, features_by_type=[texts, *others]), new)
    network = random_network(graph, options.model_copy(update={"input_scale": 2}), seed)
    sums, blocks = network.neighbourhood(graph, np.array([15, 0, 2]))
    assert isinstance(sums, TextSums)
    logits = [network(inputs, blocks) for inputs in (sums, inputs_for(graph, blocks[0].nodes, CPU))]
    torch.testing.assert_close(*logits, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(own.sin().sum(), list(network.parameters())) for own in logits]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_dot_products_along_edges_equal_those_of_the_gathered_ends():
    pattern = np.array([0, 2, 2, 3]), np.array([0, 3, 3]), 4
    ends = [torch.randn(rows, 5, generator=torch.Generator()).requires_grad_() for rows in (3, 4)]
    expected = (ends[0][[0, 0, 2]] * ends[1][[0, 3, 3]]).sum(1)
    actual = CPU.dot_products(CPU.edges(*pattern), *ends)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(x.sin().sum(), ends) for x in (actual, expected))
    )
    on_numpy = NUMPY.dot_products(NUMPY.edges(*pattern), *map(CPU.to_numpy, ends))
    np.testing.assert_allclose(on_numpy, expected.detach(), atol=1e-6)


@PRESETS
def test_orphan_classes_are_outputs_but_not_answers(options):
    graph = mixed_graph(0, one_width=options.shared_projection)
    network = random_network(graph, options, 0)
    logits = dense_logits(network, graph)[:7].detach()
    assert logits.shape[1] == 3 + 3
    scores = Scorer(network, graph, smoothing=0).stored(np.arange(7))
    np.testing.assert_allclose(scores, logits[:, :3].softmax(1), atol=1e-5)


def test_smoothing_mixes_in_the_similar_texts_scores():
    graph = mixed_graph(1, one_width=True)
    network = random_network(graph, DEFAULT, 1)
    own = Scorer(network, graph, smoothing=0).stored(np.arange(7))
    similar = graph.adjacency.toarray()[:7, :7] * (1 - np.eye(7))
    expected = [
        0.6 * own[v] + 0.4 * row @ own / row.sum() if row.any() else own[v]
        for v, row in enumerate(similar)
    ]
    np.testing.assert_allclose(
        Scorer(network, graph, 0.4).stored(np.arange(7)), expected, atol=1e-5
    )


@PRESETS
def test_a_newcomer_with_a_stored_texts_edges_gets_its_scores(options):
    graph = mixed_graph(2, one_width=options.shared_projection)
    dense = graph.adjacency.toarray()
    scorer = Scorer(random_network(graph, options, 2), graph, 0.4)
    # The second call must not see what the first computed for its own newcomer.
    for text in (3, 4):
        row = np.append(dense[text], dense[text, text])
        row[text] = 0
        features = [
            f[text : text + 1] if k == 0 else f[:0] for k, f in enumerate(graph.features_by_type)
        ]
        new_node = ArrayHin(graph.node_types, features, csr_array(row[None]), first=len(dense))
        np.testing.assert_allclose(
            scorer.new(JoinedHin(graph, new_node)), scorer.stored(np.array([text])), atol=1e-5
        )


def test_one_projection_is_refused_for_types_of_different_widths():
    with pytest.raises(InputError, match="shared_projection"):
        Hgat(mixed_graph(0).node_types, 3, DEFAULT, torch.Generator())


def test_the_variants_for_homogeneous_graphs_share_the_second_layer_and_have_no_orphans():
    shapes = {}
    for variant in ("gcn-hin", "gat-hin", "no-attention"):
        options = AS_PRINTED.model_copy(update={"variant": variant})
        network = Hgat(mixed_graph(0).node_types, 3, options, torch.Generator())
        shapes[variant] = len(network.project2.matrices), network.outputs
    assert shapes == {"gcn-hin": (1, 3), "gat-hin": (1, 3), "no-attention": (4, 6)}


def test_a_dense_block_of_sparse_features_changes_nothing():
    graph = mixed_graph(0)
    types = [replace(kind, dense=4 * (kind.name == "Word")) for kind in graph.node_types]
    network, nodes = random_network(graph, AS_PRINTED, 0), np.arange(7)
    split = sparse_logits(network, replace(graph, node_types=types), nodes)
    torch.testing.assert_close(split, sparse_logits(network, graph, nodes))

"""Shows the simplices that a PathWalk model finds for a text, and the queries that find them."""

from collections import defaultdict

from textkin_graphstore.connection import Store
from textkin_graphstore.graph.digraph import neighbour_queries
from textkin_models.pathwalk.sampling import Neighbours
from textkin_schema.options.pathwalk import WalkRecipe
from textkin_schema.records.queries import Neighborhood, NeighborQuery, Simplices
from textkin_schema.records.reports import ModelInfo
from textkin_workers.pathwalk.graph import open_digraph


def find_neighbors(
    store: Store, project: str, info: ModelInfo, recipe: WalkRecipe, text: str
) -> Neighborhood:
    # A model that draws no neighbours can still show those that it could have.
    drawing = recipe.network.model_copy(update={"neighbours": 1})
    graph = open_digraph(store, project, info.graph, drawing)
    words, sampler = graph.tokens.words, graph.sampler
    paths, lengths = graph.paths([text])
    tokens = [words[number] for number in paths.words.tolist()]
    found = _by_pattern(sampler.sample(paths, 4 * len(words)), words)
    sampled = _by_pattern(sampler.sample(paths, recipe.network.neighbours), words)
    return Neighborhood(
        model=info.number,
        graph=info.graph.id,
        tokens=tokens,
        tokens_cut=int(lengths[0]) - len(tokens),
        patterns=[
            Simplices(
                simplex=simplex,
                position=end,
                start=tokens[end - simplex + 1] if simplex > 1 else None,
                end=tokens[end],
                neighbors=outside,
                sampled=sampled[end, simplex],
            )
            for (end, simplex), outside in found.items()
        ],
        queries=[
            NeighborQuery(cypher=query.strip(), parameters=parameters)
            for _, query, parameters in neighbour_queries(graph.tokens, *sampler.pairs(paths))
        ],
    )


def _by_pattern(found: Neighbours, words: dict[int, str]) -> dict[tuple[int, int], list[str]]:
    grouped = defaultdict(list)
    rows = zip(found.ends.tolist(), found.simplices.tolist(), found.words.tolist(), strict=True)
    for end, simplex, word in sorted(rows):
        grouped[end, simplex].append(words[word])
    return grouped

import pytest

from tests.corpus import rows
from textkin import InputError


def test_a_neighbourhood_is_what_cypher_finds(tickets):
    import py2neo

    text = tickets.texts.list(label="billing", limit=1)[0]
    found = tickets.subgraph(text.id)
    assert isinstance(found, py2neo.Subgraph)
    query = """
    MATCH (t:Text {project: $project, id: $id})-[r]->(n) WHERE r.graph = $graph OR r:LABELED
    RETURN type(r), coalesce(n.body, n.name), t.uid, n.uid
    """
    expected = rows(tickets, query, id=text.id)
    frame, graph = found.to_data_frame(), found.to_networkx()
    own = frame[frame["source"] == text.text]
    assert sorted(own[["type", "target"]].to_numpy().tolist()) == sorted(e[:2] for e in expected)
    assert all(graph.has_edge(source, target, kind) for kind, _, source, target in expected)
    assert (len(graph), graph.number_of_edges()) == (len(found.nodes), len(frame))
    assert len(tickets.subgraph(text.id, hops=2).nodes) > len(found.nodes)


def test_what_is_handed_out_cannot_write_back(plain):
    found = plain.subgraph("n0")
    assert {node.graph for node in found.nodes} == {None}


def test_evidence_lies_around_its_prediction(plain):
    why = plain.explain("the old hammer")
    frame = plain.subgraph(why).to_data_frame()
    assert set(frame["source"]) == {"the old hammer"}
    assert sorted(zip(frame["target"], frame["effect"], strict=True)) == sorted(
        (piece.name, piece.effect) for piece in why.evidence
    )


def test_nothing_and_nonsense(plain):
    assert plain.subgraph("n50", hops=0).to_data_frame().empty
    with pytest.raises(InputError, match="no text with the id"):
        plain.subgraph("nope")
    with pytest.raises(InputError, match="0 to 3 hops"):
        plain.subgraph("n0", hops=9)

"""The console's ready queries. None of them passes over all of a project's texts."""

from textkin_schema.records.queries import Example

#: The neighbours of the node whose element id is `$node`, in the default model's graph.
EXPAND = """
MATCH (n) WHERE elementId(n) = $node
CALL (n) {
    MATCH (n)-[r:!STORED_IN&!HAS_PART]->(m)
    WHERE (r.graph IS NULL OR r.graph = $graph) AND (r.model IS NULL OR r.model = $model)
    RETURN r, m LIMIT 25
    UNION
    MATCH (n)<-[r]-(m)
    WHERE (r.graph IS NULL OR r.graph = $graph) AND (r.model IS NULL OR r.model = $model)
    RETURN r, m LIMIT 10
}
RETURN n, r, m
"""
_OF_ANY_PROJECT = {
    "Labels and a few of their texts": """\
MATCH (label:Label {project: $project}) WHERE coalesce(label.target, '') = $target
CALL (label) { MATCH (text)-[link:LABELED]->(label) RETURN text, link LIMIT 4 }
RETURN text, link, label LIMIT 60""",
    "Texts for each label": """\
MATCH (label:Label {project: $project}) WHERE coalesce(label.target, '') = $target
RETURN label.name AS label, COUNT { (label)<-[:LABELED]-() } AS texts
ORDER BY texts DESC""",
}
_OF_FAMILY = {
    "hgat": {
        "A labelled text and its kin": """\
MATCH (label:Label {project: $project})<-[:LABELED]-(text)
WHERE coalesce(label.target, '') = $target
WITH text LIMIT 1
MATCH (text)-[link {graph: $graph}]->(kin)
RETURN text, link, kin""",
        "The largest topics": """\
MATCH (topic:Topic {graph: $graph})
RETURN topic.words AS words, COUNT { (topic)<-[:ABOUT]-() } AS texts
ORDER BY texts DESC LIMIT 10""",
        "The telling words of each label": """\
MATCH (label:Label {project: $project}) WHERE coalesce(label.target, '') = $target
CALL (label) {
    MATCH (label)<-[:LABELED]-(text) WITH text LIMIT 200
    MATCH (text)-[use:USES {graph: $graph}]->(word) WHERE NOT coalesce(word.filler, false)
    WITH word, sum(use.weight) AS weight ORDER BY weight DESC LIMIT 8
    RETURN collect(word.name) AS words
}
RETURN label.name AS label, words""",
        "Topics that labels share": """\
MATCH (label:Label {project: $project}) WHERE coalesce(label.target, '') = $target
CALL (label) {
    MATCH (label)<-[given:LABELED]-(text)-[about:ABOUT {graph: $graph}]->(topic)
    RETURN given, text, about, topic LIMIT 5
}
RETURN label, given, text, about, topic LIMIT 60""",
    },
    "pathwalk": {
        "What follows the commonest words": """\
MATCH (word:Token {graph: $graph}) WHERE 1 <= word.number <= 5
CALL (word) {
    MATCH (word)-[link:NEXT]->(next)
    RETURN link, next ORDER BY link.count DESC LIMIT 5
}
RETURN word, link, next""",
        "Detours around a pair of words": """\
MATCH (first:Token {graph: $graph, number: 1})-[pair:NEXT]->(last)
MATCH detour = (first)-[:NEXT]->()-[:NEXT]->(last)
RETURN pair, detour LIMIT 12""",
    },
}


def examples(family: str | None) -> list[Example]:
    """Return the queries for a project whose default model, if any, is of this `family`."""
    queries = _OF_FAMILY.get(family or "", {}) | _OF_ANY_PROJECT
    return [Example(title=title, query=query) for title, query in queries.items()]

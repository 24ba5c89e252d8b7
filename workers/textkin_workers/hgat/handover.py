"""Hands a graph on from step to step, so that a process fetches its vectors and edges once.

A graph is not safe to expand from two threads, so only the thread that has fetched it gets it.
"""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

from textkin_graphstore.connection import Store
from textkin_graphstore.graph import graphs
from textkin_schema.records.reports import GraphInfo

if TYPE_CHECKING:
    from textkin_workers.hgat.graph import StoredHin


class _Kept(NamedTuple):
    key: tuple[Store, str, str, int]
    graph: StoredHin


_kept: ContextVar[_Kept | None] = ContextVar("graph", default=None)


def borrow_hin(store: Store, project: str, info: GraphInfo) -> StoredHin:
    """Return the graph, and keep it for this thread's next step in place of any other."""
    from textkin_workers.hgat.graph import StoredHin

    key = store, project, info.id, graphs.erasures(store, info.id)
    if (kept := _kept.get()) is None or kept.key != key:
        _kept.set(kept := _Kept(key, StoredHin(store, project, info)))
    # Until it is published, a graph's description lacks some of its edges.
    kept.graph.info = info
    return kept.graph


def take_hin(store: Store, project: str, info: GraphInfo) -> StoredHin:
    """Return the graph for good, as a loaded model needs it, which other threads may use."""
    graph = borrow_hin(store, project, info)
    release_hin()
    return graph


def release_hin() -> None:
    """Free the memory of the graph that this thread has kept, if any."""
    _kept.set(None)

"""Deletes a whole project."""

import numpy as np

from textkin_graphstore import members, projects
from textkin_graphstore.connection import Store
from textkin_graphstore.deletion import delete_nodes
from textkin_graphstore.graph import graphs
from textkin_workers.encoding import forget_tuned
from textkin_workers.runner.holding import ALL_JOBS, holding


def delete_project(store: Store, project: str) -> None:
    with holding(store, project, "a deletion", ALL_JOBS, unfinished=True):
        wipe_project(store, project)


def wipe_project(store: Store, project: str) -> None:
    """No node goes before those that are found through it, so a repeat finds what is left."""
    projects.begin_deletion(store, project)
    forget_tuned(store, project)
    of_graphs = members.of_graphs(store, [graph.id for graph in graphs.list_graphs(store, project)])
    delete_nodes(store, of_graphs, "Deleting graphs")
    delete_nodes(store, members.of_project(store, project, ["Hold"]), "Deleting texts and models")
    delete_nodes(store, np.array([projects.project_uid(project)], np.int64))

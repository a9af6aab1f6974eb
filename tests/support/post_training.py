"""A solver that knows only the words of a prompt."""

import re

import networkx as nx


def solved(question):
    """The answer by networkx, from the words alone, with premises cited by number."""
    graph = nx.DiGraph()
    for number, *edge in re.findall(r"(?m)^(\d+)\. (\w+) -> (\w+)$", question):
        graph.add_edge(*edge, number=number)
    ends = question.rpartition("Hypothesis: ")[2].split(" -> ")
    path = nx.shortest_path(graph, *ends) if nx.has_path(graph, *ends) else []
    if not path and "Reached:" in question:
        return f"no proof. Reached: {', '.join(nx.bfs_tree(graph, ends[0]))}"
    return ", ".join(graph.edges[edge]["number"] for edge in nx.utils.pairwise(path)) or "no proof"

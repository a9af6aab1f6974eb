import grimp
import networkx as nx


def test_no_modules_import_each_other():
    imports = grimp.build_graph("sorites", cache_dir=None)
    graph = nx.DiGraph({m: imports.find_modules_directly_imported_by(m) for m in imports.modules})
    assert len(graph) > 100 and not next(nx.simple_cycles(graph), None)

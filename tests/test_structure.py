"""The rules that keep the Python source small: who may import whom, and who knows a metric."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import canopies
from canopies._util.arguments import built_in_metrics

ROOT = Path(canopies.__file__).parent
PATHS = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}
TREES = {module: ast.parse(path.read_text("utf-8")) for module, path in PATHS.items()}
MODULES = {*PATHS, "canopies._core"}


def imports(module):
    """Our own modules that `module` imports, inside functions too."""
    package = module if PATHS[module].name == "__init__.py" else module.rpartition(".")[0]
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            children = (f"{source}.{alias.name}" for alias in node.names)
            found |= {child if child in MODULES else source for child in children}
    return found & MODULES


def top(module):
    """The package or module just under `canopies`."""
    return ".".join(module.split(".")[:2])


def test_modules_import_each_other_in_no_cycle():
    order = list(TopologicalSorter({module: imports(module) for module in PATHS}).static_order())
    assert order.index("canopies._core") < order.index("canopies._run") < order.index("canopies")


def test_packages_import_each_other_in_no_cycle():
    graph = TopologicalSorter()
    for module in PATHS:
        graph.add(top(module), *set(map(top, imports(module))) - {top(module)})
    order = list(graph.static_order())
    assert order.index("canopies._util") < order.index("canopies._input")


def test_the_command_line_uses_only_public_names_input_and_util():
    allowed = {"canopies", "canopies.cli", "canopies._input", "canopies._util"}
    commands = [module for module in PATHS if top(module) == "canopies.cli"]
    used = {other for module in commands for other in imports(module) if top(other) not in allowed}
    assert not used
    private = [
        f"{module}:{node.lineno}"
        for module in commands
        for node in ast.walk(TREES[module])
        if isinstance(node, ast.Attribute) and ast.unparse(node).startswith("canopies._")
        if node.attr not in canopies.__all__
    ]
    assert private == []


METRIC_NAMES = {*built_in_metrics(), "callable"}


def comparisons_of_metric_names(tree):
    """The lines that branch on a metric's name. To pass one on, or to give a default, is fine."""
    constants = {
        ast.unparse(node.targets[0])
        for node in tree.body
        if isinstance(node, ast.Assign) and getattr(node.value, "value", 0) in METRIC_NAMES
    }

    def is_name(node):
        if isinstance(node, ast.Constant):
            return node.value in METRIC_NAMES
        return ast.unparse(node) in constants or ast.unparse(node).endswith("metric.name")

    def tested(node):
        match node:
            case ast.Compare():
                return [node.left, *node.comparators]
            case ast.Dict():
                return [key for key in node.keys if key is not None]
            case ast.Set() | ast.List() | ast.Tuple():
                return [item for item in node.elts if isinstance(item, ast.Constant)]
            case ast.MatchValue():
                return [node.value]
            case ast.Subscript():
                return [node.slice]
            case ast.Attribute():  # As in metric.name.startswith(...).
                return [node.value]
        return []

    return [node.lineno for node in ast.walk(tree) if any(map(is_name, tested(node)))]


def test_no_module_compares_the_name_of_a_metric():
    found = {module: comparisons_of_metric_names(tree) for module, tree in TREES.items()}
    assert {module: lines for module, lines in found.items() if lines} == {}


@pytest.mark.parametrize(
    "source",
    [
        "options.metric == 'cosine'",
        "name not in ('hamming', 'jaccard')",
        "NORMS = {'euclidean': 2}",
        "TEXT = 'cosine'\nname != TEXT",
        "metric.name in OTHERS",
        "metric.name.startswith('hav')",
        "match name:\n case 'levenshtein': pass",
    ],
)
def test_each_way_to_compare_a_name_would_be_caught(source):
    assert comparisons_of_metric_names(ast.parse(source))

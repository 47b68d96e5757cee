"""The package's shape: imports point one way, and no module knows more of another than it should."""

import ast
import graphlib
import re
from itertools import pairwise

from support import ROOT

PACKAGE = ROOT / "swe_tokenizer"
# Each may import those after it, and none in its own group.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"view"},
    {"adapt", "gguf"},
    {"graft", "training"},
    {"hf", "corpus"},
    {"hub"},
    {"export", "saved"},
    {"added"},
    {"original"},
    {"encoder"},
    {"matcher"},
    {"vocabulary"},
    {"rules"},
    {"basics"},
]
# These only hand on names that users are told to import from there.
FRONT_DOORS = {("__init__",), ("hf", "__init__"), ("hf", "gguf")}
TREES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")
}
INNER = TREES.keys() - FRONT_DOORS


def module_at(parts):
    return next((found for found in (parts, (*parts, "__init__")) if found in TREES), None)


def imports_of(module):
    """The package's modules that this one imports anywhere: at its top, in a function, or only for annotations."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("swe_tokenizer") for alias in node.names), module
        elif isinstance(node, ast.ImportFrom) and not node.level:
            assert not node.module.startswith("swe_tokenizer"), module
        elif isinstance(node, ast.ImportFrom):
            source = module[: -node.level] + tuple(node.module.split(".") if node.module else ())
            for alias in node.names:
                found = module_at((*source, alias.name)) or module_at(source)
                if found and alias.name != "__version__":  # the C extension has no tree
                    yield found


def test_imports_point_one_way():
    level = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    crossings = {(module[0], other[0]) for module in INNER for other in imports_of(module) if module[0] != other[0]}
    assert len(crossings) > 20
    assert [(user, used) for user, used in crossings if level[used] <= level[user]] == []


def test_there_is_no_import_circle():
    try:
        graphlib.TopologicalSorter({module: set(imports_of(module)) for module in INNER}).prepare()
    except graphlib.CycleError as error:
        circle = [("/".join(used), "/".join(user)) for used, user in pairwise(error.args[1])]
        raise AssertionError(f"each second module imports the first: {circle}") from None


def test_only_the_front_door_is_at_the_top():
    assert {module[0] for module in TREES if len(module) == 1} == {"__init__", "__main__", "encoder", "original"}


def test_no_module_reaches_into_another_objects_private_members():
    allowed = {"_asdict", "_replace", "_fields", "_exit", "_clear_cache"}  # documented, despite their names
    reaches = [
        f"{'/'.join(module)}: {ast.unparse(node)}"
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and re.match("_[a-z]", node.attr)
        and node.attr not in allowed
        and ast.unparse(node.value) not in ("self", "cls", "super()")
        and module != ("hf", "versions")  # it alone uses the protected names of transformers
    ]
    assert reaches == []


def test_only_the_export_asks_which_rule_set_it_has():
    """A question compares a rule set or its name, tests its class, or looks its name up."""

    def asks(node):
        if isinstance(node, ast.Compare):
            subjects = [node.left, *node.comparators]
        elif isinstance(node, ast.Subscript):
            subjects = [node.slice]
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance":
            subjects = node.args[:1]
        else:
            return False
        return any(re.fullmatch(r"([\w.]+\.)?(rules|rule_set)(\.name)?", ast.unparse(each)) for each in subjects)

    askers = ["/".join(module) for module, tree in TREES.items() if any(map(asks, ast.walk(tree)))]
    assert sorted(module for module in askers if not module.startswith("rules/")) == [
        "export/document",
        "gguf/metadata",
    ]

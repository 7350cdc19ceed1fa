"""A second copy of the kernels' modules, with one lane and a chosen real type.

Their constants follow from those two, so the modules are run again, with `scalar` in place of `jit`.
"""

import ast
import builtins
import importlib.util
import io
import tokenize
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from . import scalar

PACKAGE = "tightfit."
OWN = ("core", "models", "jit.records", "compiler.c.entry", "compiler.front.outputs", "compiler.front.tails")
REPLACED = ("jit.kernels", "jit.lanes", "jit.linking", "jit.memory", "jit.resumable")
_PRIMITIVES = {name: value for name, value in vars(scalar).items() if not name.startswith("_")}


class Text(NamedTuple):
    functions: dict[int, ast.FunctionDef]  # by their first lines
    fields: dict[tuple[str, str], int]  # the line of each field of each class
    comments: dict[int, str]


@cache
def parsed(source: str) -> Text:
    nodes, tokens = list(ast.walk(ast.parse(source))), tokenize.generate_tokens(io.StringIO(source).readline)
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    fields = {
        (node.name, ast.unparse(each.target)): each.lineno
        for node in nodes
        if isinstance(node, ast.ClassDef)
        for each in node.body
        if isinstance(each, ast.AnnAssign)
    }
    return Text(
        {min([node.lineno, *(each.lineno for each in node.decorator_list)]): node for node in functions},
        fields,
        {token.start[0]: token.string.lstrip("# ") for token in tokens if token.type == tokenize.COMMENT},
    )


@cache
def source_of(name: str) -> str:
    spec: Any = importlib.util.find_spec(name)
    return spec.loader.get_source(name)


def text_of(function: Any) -> Text:
    names = function.__globals__
    return parsed(names.get("__source__") or source_of(names["__name__"]))


class Sources:
    def __init__(self, real: type) -> None:
        self.real, self.modules = real, dict[str, ModuleType]()
        vars(self.module("jit.records")).update(WIDTH=1, FOLDS=0, REAL=real)
        if real is np.float32:
            single = vars(self.module("core.elementary.single"))
            vars(self.module("core.elementary.coefficients")).update(
                {name: value for name, value in single.items() if name.isupper()}
            )

    def resolve(self, path: str) -> Any:
        """The object that "module:name" stands for."""
        module, _, name = path.partition(":")
        return getattr(self.module(module), name)

    def record(self, name: str) -> Any:
        base = self.module("jit.records").Record
        return next(each for each in base.__subclasses__() if each.__name__ == name)

    def module(self, name: str) -> Any:
        if name not in self.modules:
            spec: Any = importlib.util.find_spec(PACKAGE + name)
            if name in REPLACED:
                self.modules[name] = module = ModuleType(spec.name)
                vars(module).update(vars(importlib.import_module(spec.name)) | _PRIMITIVES)
            elif name.startswith(OWN):
                self.modules[name] = module = importlib.util.module_from_spec(spec)
                self.run(module, source_of(spec.name))
            else:
                return importlib.import_module(spec.name)
        return self.modules[name]

    def run(self, module: ModuleType, source: str) -> None:
        vars(module).update(__source__=source, __builtins__=vars(builtins) | {"__import__": self._import})
        exec(compile(source, module.__name__, "exec"), vars(module))

    def _import(self, name: str, scope: Any = None, _: Any = None, wanted: Any = (), level: int = 0) -> Any:
        if not level:
            return __import__(name, scope, None, wanted)
        path = importlib.util.resolve_name("." * level + name, scope["__package__"]).removeprefix(PACKAGE)
        module = self.module(path)
        if not hasattr(module, "__path__"):
            return module
        found = ModuleType(module.__name__)  # a package must give our own copies of its modules
        for each in wanted:
            value = vars(module).get(each, found)
            setattr(found, each, self.module(f"{path}.{each}") if isinstance(value, ModuleType) else value)
        return found


sources = cache(Sources)

"""From the Python of a kernel to a tree, for given kinds of arguments, less what the linkage rules out."""

import ast
import builtins
import inspect
from collections import Counter
from itertools import pairwise
from typing import Any

from ...jit.records import Members
from . import primitives
from .linkage import Linkage, field_of, literal
from .prune import pruned
from .sources import text_of
from .tree import (
    BOOL,
    INT,
    NUMBERS,
    POINTER,
    REAL,
    STATIC,
    VOID,
    Expression,
    Kernel,
    Kind,
    Statement,
    binary,
    choose,
    constant,
    convert,
    join,
    logical,
    statements,
    unary,
)

_SIGNS = {"Add": "+", "Sub": "-", "Mult": "*", "Div": "/", "FloorDiv": "//", "Mod": "%", "Pow": "**"}
_SIGNS |= {"LShift": "<<", "RShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^"}
_SIGNS |= {"Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=", "Eq": "==", "NotEq": "!="}
_SIGNS |= {"And": "and", "Or": "or", "Not": "not", "Invert": "~", "USub": "negative"}
_DECLARED = {float: REAL, int: INT, Members: INT, bool: BOOL}
_ENDS = ("return", "break", "continue")


def _sign(op: ast.AST) -> str:
    return _SIGNS[type(op).__name__]


def call(linkage: Linkage, function: Any, args: list[Expression]) -> Expression:
    """A call of a kernel; or its answer, if that is known."""
    translator = Translator(linkage, function)
    if (alone := translator.as_expression(args)) is not None:
        return alone
    kinds = [
        _wanted(function.__annotations__.get(name), arg)
        for name, arg in zip(translator.names, args, strict=True)
    ]
    key = function, *kinds
    if key not in linkage.kernels:
        linkage.kernels[key] = Translator(linkage, function).kernel(kinds)
    found = linkage.kernels[key]
    given = dict(zip(translator.names, args, strict=True))
    if found.pure and len(found.body) == 1 and found.body[0].op == "return" and all(arg.pure for arg in args):
        (answer,) = found.body[0].args or [constant(0)]
        if answer.known:
            return answer
    if lost := [name for name, arg in given.items() if not (arg.pure or name in found.parameters)]:
        raise TypeError(
            f"{function.__name__} never reads {lost[0]}, so its effects would be lost; name it first"
        )
    passed = tuple(convert(given[name], found.kinds[name]) for name in found.parameters)
    return Expression("call", found.returns, passed, found)


def _wanted(annotation: Any, arg: Expression) -> Kind:
    if arg.kind == INT and getattr(annotation, "__metadata__", ()) == ("lanes",):
        return REAL
    return _DECLARED.get(annotation, arg.kind) if arg.kind in NUMBERS else arg.kind


class Translator:
    def __init__(self, linkage: Linkage, function: Any) -> None:
        self.linkage, self.function, text = linkage, function, text_of(function)
        self.definition, self.comments = text.functions[function.__code__.co_firstlineno], text.comments
        self.names = [arg.arg for arg in self.definition.args.args]
        self.source = self.definition.body[ast.get_docstring(self.definition) is not None :]
        self.bound: dict[str, Expression] = {}  # the variables whose values are known
        self.kinds: dict[str, Kind] = {}
        self.rooms: dict[str, tuple[Kind, Expression]] = {}

    def as_expression(self, args: list[Expression]) -> Expression | None:
        """For a function of one expression that is to be expanded, or that these arguments decide."""
        only, expanded = self.source[0], getattr(self.function, "style", "") == "expanded"
        if not isinstance(only, ast.Return) or not only.value or not (expanded or all(a.pure for a in args)):
            return None
        self.bound = dict(zip(self.names, args, strict=True))
        found = self.expression(only.value)
        return found if expanded or found.known else None

    def kernel(self, kinds: list[Kind]) -> Kernel:
        """A variable has the kind that holds all its values, so this repeats until all settle."""
        stored = (
            n.id for n in ast.walk(self.definition) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store
        )
        self.stores = Counter([*self.names, *stored])
        self.kinds, before = dict(zip(self.names, kinds, strict=True)), None
        while self.kinds != before:
            before, self.bound, self.rooms, self.spares = dict(self.kinds), {}, {}, 0
            body = self.block(self.source)
        returns = BOOL if inspect.isgeneratorfunction(self.function) else self.kinds.pop("return", VOID)
        pure = all(each.op in ("assign", "if", "while", "for", *_ENDS) for each in statements(body))
        pure &= all(arg.pure for each in statements(body) for arg in each.args)
        pure &= all(self._is_own(each.args[0]) for each in statements(body) if each.op == "assign")
        return pruned(Kernel(self.function, self.names, self.kinds, self.rooms, body, returns, pure))

    def _is_own(self, target: Expression) -> bool:
        return target.op == "name" or (target.args[0].op == "name" and target.args[0].value in self.rooms)

    def room(self, kind: Kind, length: Expression) -> Expression:
        name = f"room{len(self.rooms) + 1}"
        self.rooms[name] = kind, length
        return Expression("name", kind, (), name)

    # Statements

    def block(self, nodes: list[ast.stmt]) -> list[Statement]:
        body: list[Statement] = []
        for node in nodes:
            if body and body[-1].op in _ENDS:
                break
            made = self.statement(node)
            last = node.body[0].lineno - 1 if hasattr(node, "body") else node.end_lineno or 0
            remarks = [self.comments[line] for line in range(node.lineno, last + 1) if line in self.comments]
            if made and remarks:
                made[0].comment = " ".join([*remarks, made[0].comment]).strip()
            body += made
        return body

    def statement(self, node: ast.stmt) -> list[Statement]:
        match node:
            case ast.Assign([*targets], value) if len(targets) > 1:
                made, kept = self._kept(self.expression(value))
                return made + [each for target in targets for each in self._assign(target, kept)]
            case ast.Assign([target], value):
                return self._assign(target, self.expression(value))
            case ast.AugAssign(target, op, value):
                return self._assign(
                    target, binary(_sign(op), self.expression(target), self.expression(value))
                )
            case ast.If(test, body, otherwise):
                return self._branch(self.truth(test), lambda: self.block(body), lambda: self.block(otherwise))
            case ast.While(test, body, []):
                going = self.truth(test)
                return [] if going.value is False else [Statement("while", (going,), self.block(body))]
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), limits), body, []):
                return self._count(name, [convert(self.expression(each), INT) for each in limits], body)
            case ast.For(ast.Name() as target, items, body, []):
                made, kept = self._kept(self.expression(items))
                each = self._spare(INT)
                first = self._assign(target, self.element(kept, each))
                counting = each, constant(0), primitives.length(kept), constant(1)
                return [*made, Statement("for", counting, first + self.block(body))]
            case ast.Return(None):
                return [Statement("return")]
            case ast.Return(ast.expr() as value):
                answer = self.expression(value)
                return [Statement("return", (convert(answer, self._widen("return", answer.kind)),))]
            case ast.Expr(ast.YieldFrom(value)):
                steps = self.expression(value)
                return [] if steps.known else [Statement("yield from", (steps,))]
            case ast.Expr(ast.Yield()) | ast.Break() | ast.Continue():
                return [Statement(ast.unparse(node).strip("()"))]
            case ast.Expr(value):
                done = self.expression(value)
                return [Statement("effect", (done,))] if done.op == "builtin" else self._discard(done)
        raise self.refusal(node)

    def refusal(self, node: Any) -> TypeError:
        return TypeError(
            f"C has nothing for {ast.unparse(node).splitlines()[0]!r} in {self.function.__name__}"
        )

    def _discard(self, value: Expression) -> list[Statement]:
        return [] if value.pure else [Statement("do", (value,))]

    def _branch(self, test: Expression, yes: Any, no: Any) -> list[Statement]:
        if test.known:
            return yes() if test.value else no()
        return [Statement("if", (test,), yes(), no())]

    def _count(self, name: str, limits: list[Expression], body: list[ast.stmt]) -> list[Statement]:
        first, last, stride = (
            [constant(0), *limits, constant(1)] if len(limits) == 1 else [*limits, constant(1)][:3]
        )
        if last.op == "choose" and last.args[2].value == first.value == 0:  # range(n if wanted else 0)
            return self._branch(last.args[0], lambda: self._count(name, [last.args[1]], body), list)
        if first.known and last.known and stride.known and not range(first.value, last.value, stride.value):
            return []
        made, last = self._kept(last)
        self.stores[name] += 2
        counter = Expression("name", self._widen(name, INT), (), name)
        return [*made, Statement("for", (counter, first, last, stride), self.block(body))]

    def _widen(self, name: str, kind: Kind) -> Kind:
        self.kinds[name] = join(self.kinds.get(name, kind), kind)
        return self.kinds[name]

    def _spare(self, kind: Kind) -> Expression:
        self.spares += 1
        name = f"t{self.spares}"
        self.kinds[name] = kind
        return Expression("name", kind, (), name)

    def _kept(self, value: Expression) -> tuple[list[Statement], Expression]:
        """The value as it is now, in a variable unless it cannot change."""
        steady = value.op == "name" and self.stores[value.value] <= 1
        if value.op in ("constant", "static", "table") or steady:
            return [], value
        spare = self._spare(value.kind)
        return [Statement("assign", (spare, value))], spare

    def _assign(self, target: ast.expr, value: Expression) -> list[Statement]:
        if isinstance(target, ast.Tuple):
            return self._unpack(target.elts, value)
        if isinstance(target, ast.Name):
            return self._bind(target.id, value)
        if isinstance(target, ast.Attribute):
            record = self.expression(target.value).kind
            key = record.__name__, target.attr
            if not (value.known and value.value == 0):
                self.linkage.written.add(key)
            if self.linkage.known(record, target.attr):
                return self._discard(value)
        place = self.expression(target)
        return [Statement("assign", (place, convert(value, place.kind)))]

    def _bind(self, name: str, value: Expression) -> list[Statement]:
        once = self.stores[name] == 1
        if once and value.op == "name" and value.value.startswith("room"):
            self.rooms[name], self.rooms[value.value] = self.rooms[value.value], (VOID, value)
            value = value._replace(value=name)
        if once and (
            value.op in ("constant", "static", "table") or (value.op == "name" and value.value == name)
        ):
            self.bound[name] = value
            return []
        kind = self._widen(name, value.kind)
        return [Statement("assign", (Expression("name", kind, (), name), convert(value, kind)))]

    def _unpack(self, targets: list[ast.expr], value: Expression) -> list[Statement]:
        """Python works out every value before it assigns any."""
        made, value = ([], value) if value.op == "tuple" else self._kept(value)
        values = [self.element(value, constant(k)) for k in range(len(targets))]
        if any(_affects(target, later) for k, target in enumerate(targets) for later in values[k + 1 :]):
            for k, each in enumerate(values):
                before, values[k] = self._kept(each)
                made += before
        return made + [each for pair in zip(targets, values, strict=True) for each in self._assign(*pair)]

    # Expressions

    def truth(self, node: ast.expr) -> Expression:
        return convert(self.expression(node), BOOL)

    def expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(value):
                return literal(value)
            case ast.Name(name):
                return self._named(name)
            case ast.Attribute(owner, name):
                return self._attribute(self.expression(owner), name, node)
            case ast.Subscript(owner, index):
                return self.element(self.expression(owner), convert(self.expression(index), INT))
            case ast.Tuple(items):
                args = tuple(map(self.expression, items))
                return Expression("tuple", tuple(arg.kind for arg in args), args)
            case ast.UnaryOp(op, operand):
                return unary(_sign(op), self.expression(operand))
            case ast.BinOp(left, op, right):
                return binary(_sign(op), self.expression(left), self.expression(right))
            case ast.Compare(left, ops, rest):
                found = constant(True)
                for sign, pair in zip(ops, pairwise(map(self.expression, [left, *rest])), strict=True):
                    found = logical("and", found, binary(_sign(sign), *pair))
                return found
            case ast.BoolOp(op, operands):
                return self._short_circuit(_sign(op), operands)
            case ast.IfExp(test, yes, no):
                if (condition := self.truth(test)).known:
                    return self.expression(yes if condition.value else no)
                return choose(condition, self.expression(yes), self.expression(no))
            case ast.Call(callee, args, []) if (function := self.expression(callee)).kind == STATIC:
                if answer := self.apply(function.value, [self.expression(arg) for arg in args]):
                    return answer
        raise self.refusal(node)

    def apply(self, function: Any, args: list[Expression]) -> Expression | None:
        if inspect.isfunction(function):
            return call(self.linkage, function, args)
        return primitives.apply(self, function, args)

    def _short_circuit(self, op: str, operands: list[ast.expr]) -> Expression:
        found = self.expression(operands[0])
        for operand in operands[1:]:
            if found.known and bool(found.value) == (op == "or"):
                break
            other = self.expression(operand)
            real = op == "or" and found.kind == other.kind == REAL
            found = choose(found, found, other) if real else logical(op, found, other)
        return found

    def _named(self, name: str) -> Expression:
        if name in self.bound:
            return self.bound[name]
        if name in self.kinds:
            return Expression("name", self.kinds[name], (), name)
        cells = dict(zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True))
        if name in cells:
            return literal(cells[name].cell_contents, name)
        return literal(self.function.__globals__.get(name, vars(builtins).get(name)), name.strip("_"))

    def _attribute(self, owner: Expression, name: str, node: ast.Attribute) -> Expression:
        if owner.kind == STATIC:
            return literal(getattr(owner.value, name), name)
        if owner.known:  # the value of a member of an enumeration
            return constant(int(owner.value), ast.unparse(node.value).replace(".", "_").upper())
        kind = field_of(owner.kind, name)[0]
        return self.linkage.known(owner.kind, name) or Expression("field", kind, (owner,), name)

    def element(self, owner: Expression, index: Expression) -> Expression:
        if owner.op == "table" and (index.known or len(set(owner.value)) == 1):
            return constant(owner.value[index.value if index.known else 0])
        if isinstance(owner.kind, tuple):
            if index.known and owner.op == "tuple":
                return owner.args[index.value]
            return Expression("item", owner.kind[index.value if index.known else 0], (owner, index))
        whole = owner.op == "table" and isinstance(owner.value[0], int)
        return Expression("index", INT if whole else REAL, (owner, index))


def _affects(target: ast.expr, value: Expression) -> bool:
    """Whether an assignment to the target could change this value."""
    if isinstance(target, ast.Tuple):
        return any(_affects(each, value) for each in target.elts)
    for each in value.walk():
        reads = each.op == "call" and any(arg.kind not in NUMBERS for arg in each.args)
        if isinstance(target, ast.Name):
            reads = each.op == "name" and each.value == target.id
        elif isinstance(target, ast.Attribute):
            reads |= each.op == "field" and each.value == target.attr
        else:
            reads |= each.op == "index" and each.args[0].kind == POINTER
        if reads:
            return True
    return False

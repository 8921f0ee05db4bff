"""Translates Python's expressions to psyforge's expression language."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from types import ModuleType
from typing import Any

import numpy as np

from psyforge._native import Expr, Stmt
from psyforge.bridge.translate import arrays, calls
from psyforge.bridge.translate.term import (
    NoTranslation,
    Term,
    as_one_value,
    cases,
    each,
    infix,
    item,
    items,
    listed,
    literal,
)

_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_LOGIC: dict[type, str] = {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "!="}
_PREFIXES: dict[type, Callable[[Expr], Expr]] = {
    ast.UAdd: lambda operand: operand, ast.USub: Expr.__neg__, ast.Not: Expr.logical_not,
}  # fmt: skip
# A chain of `@` or `^` nests.
# After this many links, or at this size of tree, its result so far is given a name.
_MOST_NESTED_LINKS = 32
_LARGEST_REPEATED_TREE = 250
FUNCTIONS = calls.FUNCTIONS | arrays.FUNCTIONS
_METHODS = calls.METHODS | arrays.METHODS
_VALUES = calls.VALUES | arrays.VALUES
# Translates an expression if it reads the model, given a function that looks names up.
Read = Callable[[ast.expr, Callable[[ast.expr], Any]], Term | None]


class Terms:
    """Translates expressions, given what their names stand for."""

    def __init__(self, outside: Mapping[str, Any], parameters: Mapping[str, Any], read: Read | None) -> None:
        self._read = read
        self._outside = outside
        self._parameters = parameters
        self._locals: dict[str, Term] = {}
        self._temporaries = 0
        # The assignments that must go before the statement being translated.
        self._preliminaries: list[Stmt] = []
        # A description of each construct that has no translation.
        self.faults: list[str] = []
        # The parameters that have been read.
        self.used: list[str] = []

    def _sequence(self, node: ast.expr) -> Sequence[Term | list[Term]]:
        arguments: list[ast.expr] = getattr(node, "args", [])
        if self._is_call_of(node, range):
            return [literal(index) for index in range(*map(self._constant, arguments))]
        if self._is_call_of(node, enumerate) and len(arguments) == 1:
            return [[literal(index), term] for index, term in enumerate(items(self.term(arguments[0])))]
        if self._is_call_of(node, zip):
            return [list(group) for group in zip(*(items(self.term(a)) for a in arguments), strict=False)]
        return items(self.term(node))

    def _is_call_of(self, node: ast.expr, function: Any) -> bool:
        return isinstance(node, ast.Call) and not node.keywords and self._outer(node.func) is function

    def _outer(self, node: ast.expr) -> Any:
        """What a name or a module's attribute from outside the function stands for."""
        if isinstance(node, ast.Name) and node.id not in self._locals and node.id not in self._parameters:
            return self._outside.get(node.id)
        if isinstance(node, ast.Attribute) and isinstance(module := self._outer(node.value), ModuleType):
            return getattr(module, node.attr, None)
        return None

    def _constant(self, node: ast.expr) -> Any:
        """A number, a shape or an index that is known before the model runs; or None, or a type."""
        if isinstance(node, (ast.Tuple, ast.List)):
            return (tuple if isinstance(node, ast.Tuple) else list)(map(self._constant, node.elts))
        if isinstance(node, ast.Slice):
            return slice(*(part and self._constant(part) for part in (node.lower, node.upper, node.step)))
        if isinstance(node, ast.Attribute) and node.attr == "shape":
            return np.shape(self.term(node.value).example)
        if isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, float)):
            return node.value
        if self._outer(node) in (float, np.float64):
            return float
        if self._outer(node) in (int, np.int64):
            return int
        if self._outer(node) in (bool, np.bool_):
            return bool
        if (number := self.term(node).tree.as_whole_number()) is None:
            raise NoTranslation(node)
        return int(number)

    def _name(self, name: str) -> Term:
        if name in self._locals:
            return as_one_value(self._locals[name])
        if name in self._parameters:
            example = literal(self._parameters[name]).example
            self.used += [name] * (name not in self.used)
            return Term(Expr.name(name), example)
        if name not in self._outside and self.faults:
            # The assignment to this name had no translation, which has been reported already.
            raise NoTranslation(None)
        return literal(self._outside.get(name))

    def term(self, node: ast.expr) -> Term:
        with _blamed_on(node):
            return self._term(node)

    def _term(self, node: ast.expr) -> Term:
        if self._read is not None and (reading := self._read(node, self._outer)) is not None:
            return reading
        match node:
            case ast.Constant():
                return literal(node.value)
            case ast.Name():
                return self._name(node.id)
            case ast.List(elts=parts) | ast.Tuple(elts=parts):
                groups = (
                    items(self.term(p.value)) if isinstance(p, ast.Starred) else [self.term(p)] for p in parts
                )
                return listed([term for group in groups for term in group])
            case ast.ListComp(generators=[clause]) | ast.GeneratorExp(generators=[clause]) if not clause.ifs:
                return self._comprehension(node.elt, clause.target, clause.iter)
            case ast.UnaryOp(op=ast.Invert()) if (operand := self.term(node.operand)).is_truth:
                return replace(each(Expr.logical_not, operand), is_truth=True)
            case ast.UnaryOp() if type(node.op) in _PREFIXES:
                return each(_PREFIXES[type(node.op)], self.term(node.operand))
            case ast.BinOp():
                return self._chain(node)
            case ast.Compare():
                terms = [self.term(operand) for operand in (node.left, *node.comparators)]
                tests = [self._binary(*parts) for parts in zip(terms, node.ops, terms[1:], strict=False)]
                return reduce(lambda left, right: infix(left, "and", right), tests)
            case ast.BoolOp():
                return self._and_or(node)
            case ast.IfExp():
                return self._cases(node)
            case ast.Subscript(value=ast.Attribute(attr="shape") as shape):
                return literal(np.shape(self.term(shape.value).example)[self._constant(node.slice)])
            case ast.Subscript(value=ast.Name(id=name)) if name in self._locals and self._locals[name].parts:
                picked = self._locals[name].parts[self._constant(node.slice)]
                return picked if isinstance(picked, Term) else listed(list(picked))
            case ast.Subscript():
                return self._indexed(self.term(node.value), node.slice)
            case ast.Attribute(attr="size") if self._outer(node.value) is None:
                return literal(self.term(node.value).size)
            case ast.Attribute(attr="shape" | "ndim") if self._outer(node.value) is None:
                return literal(getattr(np.asarray(self.term(node.value).example), node.attr))
            case ast.Attribute(attr="T"):
                return _METHODS["transpose"](self.term(node.value))
            case ast.Attribute():
                return literal(self._outer(node))
            case ast.Call():
                return self._call(node)
        raise NoTranslation

    def _chain(self, node: ast.BinOp) -> Term:
        """Translates `a + b - c` in a loop, since its tree is as deep as the chain is long."""
        first, links = _links(node)
        result, nested = self.term(first), 0
        # The items of the lists that `+` has just joined.
        joined: list[Term] = []
        for link in links:
            with _blamed_on(link):
                right = self.term(link.right)
                if result.is_list and right.is_list and isinstance(link.op, ast.Add):
                    joined = (joined or items(result)) + items(right)
                    result = listed(joined)
                    continue
                # `@` becomes a call and `^` a comparison, which nest.
                # A product of two matrices also repeats the tree of the left one for each row.
                if isinstance(link.op, (ast.MatMult, ast.BitXor)):
                    if nested == _MOST_NESTED_LINKS or (
                        nested and result.tree.size() > _LARGEST_REPEATED_TREE
                    ):
                        result, nested = self._named(result), 0
                    nested += 1
                result, joined = self._binary(result, link.op, right), []
        return result

    def _named(self, term: Term) -> Term:
        """A name for a term's value. Its assignment goes before the statement that is being translated."""
        self._temporaries += 1
        name = Expr.name(f"held_{self._temporaries}_")
        self._preliminaries.append(Stmt.store(name, term.tree))
        # Only the shape of an example matters, and its numbers would overflow in a long product.
        return replace(term, tree=name, example=term.example * 0.0 + 1.0)

    def _and_or(self, node: ast.BoolOp) -> Term:
        *earlier, last = (self.term(value) for value in node.values)
        is_and = isinstance(node.op, ast.And)
        if _is_test(node) and all(term.size == 1 for term in earlier):
            symbol = "and" if is_and else "or"
            return reduce(lambda left, right: infix(left, symbol, right), [*earlier, last])
        # Python gives the operand that settles the matter, not just its truth.
        return cases([(each(Expr.logical_not, term) if is_and else term, term) for term in earlier], last)

    def _cases(self, node: ast.expr) -> Term:
        pairs = []
        while isinstance(node, ast.IfExp):
            value = self.term(node.body)
            pairs.append((self.term(node.test), value))
            node = node.orelse
        return cases(pairs, self.term(node))

    def _comprehension(self, element: ast.expr, target: ast.expr, over: ast.expr) -> Term:
        before, terms = dict(self._locals), []
        for value in self._sequence(over):
            if isinstance(target, ast.Tuple):
                parts = items(value) if isinstance(value, Term) else value
                self._locals |= zip(map(_name_of, target.elts), parts, strict=True)
            else:
                self._locals[_name_of(target)] = value if isinstance(value, Term) else listed(value)
            terms.append(self.term(element))
        self._locals = before
        return listed(terms)

    def _binary(self, left: Term, operator: ast.AST, right: Term) -> Term:
        if isinstance(operator, ast.MatMult):
            return calls.dot(left, right)
        if left.is_truth and right.is_truth and type(operator) in (*_LOGIC, ast.Add):
            if isinstance(operator, ast.Add):
                raise NoTranslation
            return replace(infix(left, _LOGIC[type(operator)], right), is_truth=True)
        as_lists = any(a.is_list and (b.is_list or b.rank == 0) for a, b in ((left, right), (right, left)))
        if as_lists or type(operator) not in _OPERATORS:
            raise NoTranslation
        is_test = isinstance(operator, ast.cmpop) or (
            isinstance(operator, ast.Mult) and left.is_truth and right.is_truth
        )
        result = infix(left, _OPERATORS[type(operator)], right)
        is_whole = left.is_whole and right.is_whole and not isinstance(operator, ast.Div)
        return replace(result, is_truth=is_test, is_whole=is_whole)

    def _indexed(self, whole: Term, index: ast.expr) -> Term:
        match index:
            case ast.Tuple(elts=[first, second]) if not isinstance(first, (ast.Slice, ast.List)):
                return self._indexed(self._indexed(whole, first), second)
            case ast.Slice(lower=lower, upper=upper, step=None) if whole.rank:
                start, stop = (None if bound is None else self._constant(bound) for bound in (lower, upper))
                return replace(whole, tree=whole.tree.slice(start, stop), example=whole.example[start:stop])
            case ast.Tuple() | ast.Slice() | ast.List() if not any(map(_is_boolean, ast.walk(index))):
                picked = arrays.through(lambda units: units[self._constant(index)])(whole)
                return replace(picked, is_list=whole.is_list)
        position = self.term(index)
        if position.size != 1 or position.rank:
            raise NoTranslation
        try:
            known = self._constant(index)
        except NoTranslation:
            return item(whole, position.tree)
        if not isinstance(known, int) or not -len(items(whole)) <= known < len(whole.example):
            raise NoTranslation
        return item(whole, known)

    def _call(self, node: ast.Call) -> Term:
        callee, operands = self._outer(node.func), list(node.args)
        translation = next((known for function, known in FUNCTIONS.items() if function is callee), None)
        if callee is None and isinstance(node.func, ast.Attribute) and self._outer(node.func.value) is None:
            translation, operands = _METHODS.get(node.func.attr), [node.func.value, *operands]
        if translation is None:
            raise NoTranslation
        values = _VALUES.get(translation, range(len(operands)))
        arguments = [
            self.term(a) if place in values else self._constant(a) for place, a in enumerate(operands)
        ]
        options = {keyword.arg or "": self._constant(keyword.value) for keyword in node.keywords}
        try:
            return translation(*arguments, **options)
        except (TypeError, ValueError, AttributeError):
            raise NoTranslation from None


@contextmanager
def _blamed_on(node: ast.expr) -> Iterator[None]:
    """Reports a failure as that of this node, unless a part of it has been blamed already."""
    try:
        yield
    except NoTranslation as error:
        raise NoTranslation(*(error.args or [node])) from None
    except (TypeError, ValueError, IndexError):
        raise NoTranslation(node) from None


def _links(node: ast.expr) -> tuple[ast.expr, list[ast.BinOp]]:
    """The first operand of a chain of infix operations, and the operations from left to right."""
    links = []
    while isinstance(node, ast.BinOp):
        links.append(node)
        node = node.left
    return node, links[::-1]


def _is_test(node: ast.expr) -> bool:
    """Whether an expression gives a truth value, whatever its names hold."""
    if isinstance(node, ast.BoolOp):
        return all(map(_is_test, node.values))
    return isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))


def _name_of(target: ast.expr) -> str:
    if not isinstance(target, ast.Name):
        raise NoTranslation
    return target.id


def _is_boolean(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, bool)

"""Translates a Python function to psyforge's expression language."""

from __future__ import annotations

import ast
import builtins
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any

from psyforge.bridge import _calls as calls
from psyforge.bridge._calls import NoTranslation, Term
from psyforge.bridge._source import aliases, definition, root
from psyforge.bridge._terms import FUNCTIONS, Terms

_RESULT = "result_"


class Untranslatable(Exception):
    """Names each construct of a function that has no translation, with its line."""

    def __init__(self, features: list[str]) -> None:
        super().__init__(features)
        self.features = features


def translate(
    function: Any, variable: Any, source: str | Sequence[str], parameters: Mapping[str, Any]
) -> tuple[str, list[str]]:
    """The expression, whose last line is its result, and the parameters that it reads.

    `variable` is shaped like the function's argument, and `source` is the expression for that. If the
    argument is a list of things of any ranks, both are lists.
    """
    if isinstance(function, str):
        return _from_text(function, parameters)
    return translate_call(function, [_argument(variable, source)], parameters)


def translate_call(
    function: Any, arguments: list[Term], parameters: Mapping[str, Any]
) -> tuple[str, list[str]]:
    """As `translate`, for a callable and its positional arguments."""
    if not isinstance(function, FunctionType) or function in FUNCTIONS:
        try:
            return FUNCTIONS[function](*map(calls.whole, arguments)).text, []
        except (KeyError, TypeError, ValueError, NoTranslation):
            raise Untranslatable([f"the callable {getattr(function, '__name__', function)!r}"]) from None
    tree = definition(function)
    if tree is None or len(tree.args.args) < len(arguments):
        raise Untranslatable([f"the function `{function.__name__}`, whose source cannot be read,"])

    declared = inspect.signature(function).parameters
    given = dict(zip(declared, arguments, strict=False))
    others = [parameter for name, parameter in declared.items() if name not in given]
    outside = {**vars(builtins), **function.__globals__, **inspect.getclosurevars(function).nonlocals}
    outside |= {p.name: p.default if p.default is not p.empty else None for p in others}
    translator = _Translator(outside, parameters)
    opening = translator.receive(tree, given, [p.name for p in others])
    body = [ast.copy_location(ast.Return(tree.body), tree)] if isinstance(tree, ast.Lambda) else tree.body
    return translator.finish(opening, body)


def _argument(variable: Any, source: str | Sequence[str]) -> Term:
    if isinstance(source, str):
        return Term(source, variable * 0.0 + 1.0)
    return calls.bundle([_argument(*pair) for pair in zip(variable, source, strict=True)])


def _from_text(text: str, parameters: Mapping[str, Any]) -> tuple[str, list[str]]:
    """PsyNeuLink evaluates a string with nothing but its parameters, among which may be modules."""
    try:
        value = ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        raise Untranslatable([f"the text {text!r} as a function"]) from None
    numbers = {name: given for name, given in parameters.items() if calls.is_numeric(given)}
    translator = _Translator({**vars(builtins), **parameters}, numbers)
    return translator.finish([], [ast.copy_location(ast.Return(value), value)])


class _Translator(Terms):
    def __init__(self, outside: Mapping[str, Any], parameters: Mapping[str, Any]) -> None:
        super().__init__(outside, parameters)
        # Names that may share an array, so that changing one in place would change another.
        self._shared: set[str] = set()
        self._temporaries = 0

    def receive(self, tree: ast.AST, given: Mapping[str, Term], others: list[str]) -> list[str]:
        """Names a function's arguments, and gives the lines that copy those which it changes."""
        self._locals.update(given)
        # A change to one of these in place would last until the next call.
        self._shared |= set(others)
        stores = (node for node in ast.walk(tree) if isinstance(getattr(node, "ctx", None), ast.Store))
        lines = []
        for name in sorted({root(node) for node in stores} & {*given, *others}):
            try:
                lines.append(self._assign(name, self._name(name)))
            except NoTranslation:
                continue
        return lines

    def finish(self, opening: list[str], body: Sequence[ast.stmt]) -> tuple[str, list[str]]:
        lines = opening + self.block(body, last=True)
        if self.faults:
            raise Untranslatable(self.faults)
        assigns_result = lines[-1].startswith(f"{_RESULT} = ")
        result = lines.pop().removeprefix(f"{_RESULT} = ") if assigns_result else _RESULT
        return "\n".join([*lines, result]), self.used

    def block(self, statements: Sequence[ast.stmt], *, last: bool) -> list[str]:
        """`last` says that the function ends with this block, so that it has to return."""
        lines: list[str] = []
        for position, statement in enumerate(statements):
            rest = statements[position + 1 :]
            try:
                match statement:
                    case ast.Return(value=ast.expr() as value) if last:
                        return [*lines, f"{_RESULT} = {self.term(value).text}"]
                    case ast.If() if last and any(
                        isinstance(node, ast.Return) for node in ast.walk(statement)
                    ):
                        # There is no jump, so what follows goes into each arm that does not return.
                        arms = [*statement.body, *rest], [*statement.orelse, *rest]
                        return lines + self._branch(statement.test, *arms, last=True)
                    case _:
                        lines += self._statement(statement)
            except NoTranslation as error:
                node = error.args[0] if error.args else statement
                if node is not None:
                    text = ast.unparse(node).splitlines()[0]
                    self.faults.append(f"`{text}` on line {node.lineno} of a user-defined function")
                if isinstance(statement, ast.Return):
                    return lines
        if last and not self.faults:
            self.faults.append("a user-defined function that can end without returning a value")
        return lines

    def _statement(self, statement: ast.stmt) -> list[str]:
        match statement:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                return []
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                term = self.term(value)
                if term.rank > isinstance(value, (ast.List, ast.ListComp)) and (names := aliases(value)):
                    self._shared |= {*names, *(root(node) for node in ast.walk(target))}
                return self._store(target, term)
            case ast.AugAssign(target=target, op=op, value=value):
                term = self.term(ast.copy_location(ast.BinOp(target, op, value), statement))
                if self.term(target).rank and root(target) in self._shared:
                    raise NoTranslation
                return self._store(target, term)
            case ast.If():
                return self._branch(statement.test, statement.body, statement.orelse, last=False)
            case ast.For(orelse=[]):
                return self._loop(statement)
        raise NoTranslation

    def _assign(self, name: str, term: Term) -> str:
        local = f"{name}_" if name in ("variable", "print", "pi") or name in self._parameters else name
        self._locals[name] = replace(term, text=local, parts=())
        return f"{local} = {term.text}"

    def _temporary(self, term: Term) -> tuple[str, Term]:
        self._temporaries += 1
        name = f"held_{self._temporaries}_"
        return self._assign(name, term), self._locals[name]

    def _store(self, target: ast.expr, term: Term) -> list[str]:
        match target:
            case ast.Name():
                return [self._assign(target.id, term)]
            case ast.Subscript() if root(target) in self._locals.keys() - self._shared:
                whole = self._locals[root(target)]
                truncates = (whole.is_whole and not term.is_whole) or (whole.is_truth and not term.is_truth)
                if truncates and not whole.is_list:
                    raise NoTranslation
                if truncates:
                    self._locals[root(target)] = replace(whole, is_whole=False, is_truth=False)
                return [f"{self.term(target).text} = {term.text}"]
            case ast.Tuple(elts=targets) | ast.List(elts=targets) if len(targets) == len(calls.items(term)):
                line, held = self._temporary(term)
                parts = zip(targets, calls.items(held), strict=True)
                return [line, *(line for part, value in parts for line in self._store(part, value))]
        raise NoTranslation

    def _branch(
        self, test: ast.expr, then: Sequence[ast.stmt], otherwise: Sequence[ast.stmt], *, last: bool
    ) -> list[str]:
        opening, before = f"if {self.term(test).text} {{", dict(self._locals)
        first, after_first = self.block(then, last=last), self._locals
        self._locals = before
        second = self.block(otherwise, last=last)
        self._locals = after_first | self._locals
        return [opening, *_indented(first), *(["} else {", *_indented(second)] if second else []), "}"]

    def _loop(self, loop: ast.For) -> list[str]:
        if self._is_call_of(loop.iter, range) and isinstance(loop.target, ast.Name):
            bounds = ", ".join(self.term(bound).text for bound in loop.iter.args)  # type: ignore[attr-defined]
            counter = self._assign(loop.target.id, calls.literal(0)).partition(" ")[0]
            return [
                f"for {counter} in range({bounds}) {{",
                *_indented(self.block(loop.body, last=False)),
                "}",
            ]
        # Rows may differ in length, so any other loop is written out.
        lines = []
        for value in self._sequence(loop.iter):
            lines += self._bind(loop.target, value) + self.block(loop.body, last=False)
        return lines

    def _bind(self, target: ast.expr, value: Term | list[Term]) -> list[str]:
        if isinstance(value, Term):
            self._shared |= {root(target)} if value.rank else set()
            return self._store(target, value)
        if not isinstance(target, ast.Tuple) or len(target.elts) != len(value):
            raise NoTranslation
        return [
            line for part, term in zip(target.elts, value, strict=True) for line in self._bind(part, term)
        ]


def _indented(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]

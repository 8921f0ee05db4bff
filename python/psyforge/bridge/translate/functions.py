"""Translates a Python function to psyforge's expression language."""

from __future__ import annotations

import ast
import builtins
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

from psyforge._native import Expr, Program, Stmt
from psyforge.bridge.translate.expressions import FUNCTIONS, Read, Terms
from psyforge.bridge.translate.source import aliases, definition, root
from psyforge.bridge.translate.term import (
    NoTranslation,
    Term,
    as_one_value,
    bundle,
    is_numeric,
    items,
    literal,
)
from psyforge.errors import ModelError

# The expression for a function's argument.
# An argument that is a list of things of any ranks has one for each.
Argument = Expr | list[Expr]
# The local that each `return` assigns to.
_RESULT = "result_"


class Untranslatable(Exception):
    """Names each construct of a function that has no translation, with its line."""

    def __init__(self, features: list[str]) -> None:
        super().__init__(features)
        self.features = features


@dataclass(frozen=True)
class Translation:
    """A function as statements and a result, with the names of the parameters that it reads."""

    body: list[Stmt]
    result: Expr
    parameters: list[str] = field(default_factory=list)

    def functions(self) -> set[str]:
        """The functions of the expression language that it calls."""
        return set(Program(self.body, self.result).functions())

    def text(self) -> str:
        return _printed(self.body, self.result)

    def body_text(self) -> str:
        return _printed(self.body, None)

    def result_text(self) -> str:
        return _printed([], self.result)


def _printed(body: list[Stmt], result: Expr | None) -> str:
    try:
        return Program(body, result).to_text()
    except ModelError as error:
        raise Untranslatable([f"a user-defined function of this form ({error.message})"]) from None


def translate(function: Any, variable: Any, source: Argument, parameters: Mapping[str, Any]) -> Translation:
    """Translates a function of one argument, which is shaped like `variable` and which `source` gives."""
    try:
        if isinstance(function, str):
            return _from_text(function, parameters)
        return translate_call(function, [_argument(variable, source)], parameters)
    except RecursionError:
        raise Untranslatable(["a user-defined function that is nested this deeply"]) from None


def translate_call(function: Any, arguments: list[Term], parameters: Mapping[str, Any]) -> Translation:
    """As `translate`, for a callable and its positional arguments."""
    if not isinstance(function, FunctionType) or function in FUNCTIONS:
        try:
            return Translation([], FUNCTIONS[function](*map(as_one_value, arguments)).tree)
        except (KeyError, TypeError, ValueError, NoTranslation):
            raise Untranslatable([f"the callable {getattr(function, '__name__', function)!r}"]) from None
    return _from_source(function, arguments, parameters, {})


def translate_test(function: FunctionType, arguments: Mapping[str, Any], read: Read) -> Translation:
    """Translates a condition's function, whose `arguments` are constants and which may `read` the model."""
    try:
        return _from_source(function, [], {}, arguments, read)
    except RecursionError:
        raise Untranslatable(["a function that is nested this deeply"]) from None


def _from_source(
    function: FunctionType,
    arguments: list[Term],
    parameters: Mapping[str, Any],
    constants: Mapping[str, Any],
    read: Read | None = None,
) -> Translation:
    tree = definition(function)
    if tree is None or len(tree.args.args) < len(arguments):
        raise Untranslatable([f"the function `{function.__name__}`, whose source cannot be read,"])

    declared = inspect.signature(function).parameters
    given = dict(zip(declared, arguments, strict=False))
    others = [parameter for name, parameter in declared.items() if name not in given]
    outside = {**vars(builtins), **function.__globals__, **inspect.getclosurevars(function).nonlocals}
    outside |= {p.name: p.default if p.default is not p.empty else None for p in others}
    translator = _Translator(outside | dict(constants), parameters, read)
    opening = translator.receive(tree, given, [p.name for p in others])
    body = [ast.copy_location(ast.Return(tree.body), tree)] if isinstance(tree, ast.Lambda) else tree.body
    return translator.finish(opening, body)


def _argument(variable: Any, source: Argument) -> Term:
    if isinstance(source, Expr):
        return Term(source, variable * 0.0 + 1.0)
    return bundle([_argument(*pair) for pair in zip(variable, source, strict=True)])


def _from_text(text: str, parameters: Mapping[str, Any]) -> Translation:
    """PsyNeuLink evaluates a string with nothing but its parameters, among which may be modules."""
    try:
        value = ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        raise Untranslatable([f"the text {text!r} as a function"]) from None
    numbers = {name: given for name, given in parameters.items() if is_numeric(given)}
    translator = _Translator({**vars(builtins), **parameters}, numbers)
    return translator.finish([], [ast.copy_location(ast.Return(value), value)])


class _Translator(Terms):
    def __init__(
        self, outside: Mapping[str, Any], parameters: Mapping[str, Any], read: Read | None = None
    ) -> None:
        super().__init__(outside, parameters, read)
        # Names that may share an array, so that changing one in place would change another.
        self._shared: set[str] = set()

    def receive(self, tree: ast.AST, given: Mapping[str, Term], others: list[str]) -> list[Stmt]:
        """Names a function's arguments, and gives the statements that copy the arguments which it changes."""
        self._locals.update(given)
        # Changing a default argument in place would last into the next call, so these count as shared.
        self._shared |= set(others)
        stores = (node for node in ast.walk(tree) if isinstance(getattr(node, "ctx", None), ast.Store))
        lines = []
        for name in sorted({root(node) for node in stores} & {*given, *others}):
            try:
                lines.append(self._assign(name, self._name(name)))
            except NoTranslation:
                continue
        return lines

    def finish(self, opening: list[Stmt], body: Sequence[ast.stmt]) -> Translation:
        lines = opening + self.block(body, last=True)
        if self.faults:
            raise Untranslatable(self.faults)
        result = Expr.name(_RESULT)
        if (assignment := lines[-1].as_assignment()) and assignment[0] == _RESULT:
            lines, result = lines[:-1], assignment[1]
        # A length or a shape becomes a constant, which can leave a parameter unmentioned.
        # A model refuses such a parameter, so each gets a statement that has no effect.
        names = set(Program(lines, result).names())
        unmentioned = (name for name in self.used if name not in names)
        mentions = [Stmt.store(Expr.name(f"measured_{name}_"), Expr.name(name)) for name in unmentioned]
        return Translation(mentions + lines, result, self.used)

    def block(self, statements: Sequence[ast.stmt], *, last: bool) -> list[Stmt]:
        """`last` says that the function ends with this block, so that it has to return."""
        lines: list[Stmt] = []
        for position, statement in enumerate(statements):
            outer, self._preliminaries = self._preliminaries, []
            try:
                match statement:
                    case ast.Return(value=ast.expr() as value) if last:
                        own = [Stmt.store(Expr.name(_RESULT), self.term(value).tree)]
                    case ast.If() if last and _can_return(statement):
                        own = self._branches(statement, statements[position + 1 :], last=True)
                    case _:
                        own = self._statement(statement)
                lines += self._preliminaries + own
                if last and _can_return(statement):
                    return lines
            except NoTranslation as error:
                node = error.args[0] if error.args else statement
                if node is not None:
                    self.faults.append(f"{_quoted(node)} on line {node.lineno} of a user-defined function")
                if isinstance(statement, ast.Return):
                    return lines
            finally:
                self._preliminaries = outer
        if last and not self.faults:
            self.faults.append("a user-defined function that can end without returning a value")
        return lines

    def _statement(self, statement: ast.stmt) -> list[Stmt]:
        match statement:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                return []
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                term = self.term(value)
                if term.rank > isinstance(value, (ast.List, ast.ListComp)) and (names := _aliases(value)):
                    self._shared |= {*names, *(root(node) for node in ast.walk(target))}
                return self._store(target, term)
            case ast.AugAssign(target=target, op=op, value=value):
                term = self.term(ast.copy_location(ast.BinOp(target, op, value), statement))
                if self.term(target).rank and root(target) in self._shared:
                    raise NoTranslation
                return self._store(target, term)
            case ast.If():
                return self._branches(statement, [], last=False)
            case ast.For(orelse=[]):
                return self._loop(statement)
        raise NoTranslation

    def _local_name(self, name: str) -> str:
        """The name that a Python local has in the expression, where some names are taken."""
        return f"{name}_" if name in ("variable", "print", "pi") or name in self._parameters else name

    def _assign(self, name: str, term: Term) -> Stmt:
        local = Expr.name(self._local_name(name))
        self._locals[name] = replace(term, tree=local, parts=())
        return Stmt.store(local, term.tree)

    def _temporary(self, term: Term) -> tuple[Stmt, Term]:
        self._temporaries += 1
        name = f"held_{self._temporaries}_"
        return self._assign(name, term), self._locals[name]

    def _store(self, target: ast.expr, term: Term) -> list[Stmt]:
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
                return [Stmt.store(self.term(target).tree, term.tree)]
            case ast.Tuple(elts=targets) | ast.List(elts=targets) if len(targets) == len(items(term)):
                line, held = self._temporary(term)
                parts = zip(targets, items(held), strict=True)
                return [line, *(line for part, value in parts for line in self._store(part, value))]
        raise NoTranslation

    def _branches(self, first: ast.If, rest: Sequence[ast.stmt], *, last: bool) -> list[Stmt]:
        """An `if` and its `elif`s, as one flat chain.

        The expression language has no `return`. So if an arm can return, the `rest` of the function is copied
        into each arm that does not. An `if` that follows an arm that returns then becomes one more `elif`.
        """
        arms: list[tuple[Expr, list[Stmt]]] = []
        before, after = self._locals, dict(self._locals)
        remaining = [first, *rest]
        while remaining and isinstance(arm := remaining[0], ast.If):
            if not (_can_return(arm) if last else len(remaining) == 1):
                break
            self._locals = dict(before)
            arms.append((self.term(arm.test).tree, self.block([*arm.body, *remaining[1:]], last=last)))
            after |= self._locals
            remaining = [*arm.orelse, *remaining[1:]]
        self._locals = dict(before)
        otherwise = self.block(remaining, last=last)
        self._locals = after | self._locals
        return [Stmt.branch(arms, otherwise)]

    def _loop(self, loop: ast.For) -> list[Stmt]:
        if self._is_call_of(loop.iter, range) and isinstance(loop.target, ast.Name):
            bounds = [self.term(bound).tree for bound in loop.iter.args]  # type: ignore[attr-defined]
            self._assign(loop.target.id, literal(0))
            return [Stmt.repeat(self._local_name(loop.target.id), bounds, self.block(loop.body, last=False))]
        # Rows may differ in length, so any other loop is written out.
        lines = []
        for value in self._sequence(loop.iter):
            lines += self._bind(loop.target, value) + self.block(loop.body, last=False)
        return lines

    def _bind(self, target: ast.expr, value: Term | list[Term]) -> list[Stmt]:
        if isinstance(value, Term):
            self._shared |= {root(target)} if value.rank else set()
            return self._store(target, value)
        if not isinstance(target, ast.Tuple) or len(target.elts) != len(value):
            raise NoTranslation
        return [
            line for part, term in zip(target.elts, value, strict=True) for line in self._bind(part, term)
        ]


def _can_return(statement: ast.stmt) -> bool:
    """Whether a statement is a `return`, or an `if` with one in it."""
    is_candidate = isinstance(statement, (ast.If, ast.Return))
    return is_candidate and any(isinstance(node, ast.Return) for node in ast.walk(statement))


def _aliases(value: ast.expr) -> set[str]:
    """As `aliases`, without recursing along `a if c else b if d else e`."""
    names: set[str] = set()
    while isinstance(value, ast.IfExp):
        names |= aliases(value.body)
        value = value.orelse
    return names | aliases(value)


def _quoted(node: ast.AST) -> str:
    try:
        return f"`{ast.unparse(node).splitlines()[0]}`"
    except RecursionError:
        # Python prints a chain of operators by recursing along it.
        return "the long expression"

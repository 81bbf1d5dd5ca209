"""Makes the user's functions pass each call, comparison, look-up and sum through a hook.

A trace function cannot see an operation's operands or change its result. So the files that run are compiled again, and
their functions are given the new code for a while.
"""

import ast
import gc
import linecache
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType, FunctionType
from typing import Any, Literal

from indoubt.core.places import is_users
from indoubt.replay.hidden.operations import OPERATORS
from indoubt.runtime.tracing import traced_by

Use = Literal["value", "statement"]
Hook = Callable[[str, Callable[..., Any], Use], Callable[..., Any]]
_PLACEHOLDER = "<indoubt's hooks>"
_READ_THEIR_CALLER = ("super", "locals", "globals", "vars", "dir", "eval", "exec")
_NOT_RUN = ("annotation", "returns", "pattern", "type_params")


class _Hooks:
    """A constant of the new code. A closure that outlives the trial that made it then runs as it was written."""

    hook: Hook | None = None

    def call(self, site: str, function: Any, use: Use) -> Any:
        return self.hook(site, function, use) if self.hook else function

    def operator(self, site: str, name: str) -> Any:
        return self.call(site, OPERATORS[name], "value")

    def chain(self, site: str, names: tuple[str, ...], *operands: Any) -> Any:
        pairs = zip(names, operands, operands[1:], strict=False)
        return all(self.operator(site, name)(left, right) for name, left, right in pairs)


class Rewriting:
    def __init__(self) -> None:
        self._hooks = _Hooks()
        self._ran: set[str] = set()
        self._files: dict[str, dict[object, CodeType]] = {}
        self._functions: list[tuple[FunctionType, CodeType, CodeType]] = []

    def catch_up(self) -> bool:
        """Rewrites the files that have run unwatched. False if there are none."""
        new = {file: self._compiled(file) for file in self._ran - self._files.keys()}
        self._files |= new
        for each in _all_objects() if new else ():
            if type(each) is FunctionType and (codes := new.get((usual := each.__code__).co_filename)):
                watched = codes.get(usual) or codes.get(_name_of(usual))  # pytest rewrites a function that asserts
                self._functions += [(each, usual, watched)] if watched else []
        return bool(new)

    @contextmanager
    def applied(self, hook: Hook) -> Iterator[None]:
        """It displaces a coverage tool, so a path that only a trial takes is not counted as covered."""
        for function, _, watched in self._functions:
            function.__code__ = watched
        self._hooks.hook = hook
        try:
            with traced_by(self._on_call):
                yield
        finally:
            self._hooks.hook = None
            for function, usual, _ in self._functions:
                function.__code__ = usual

    def _on_call(self, frame: FrameType, event: str, arg: object) -> None:
        if is_users(file := frame.f_code.co_filename):
            self._ran.add(file)

    def _compiled(self, file: str) -> dict[object, CodeType]:
        """The new code, by the old and by its name. A file with no Python source, such as a template, has none."""
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse("".join(linecache.getlines(file)), file)
                usual = compile(tree, file, "exec", dont_inherit=True)
                tree = ast.fix_missing_locations(_Rewriter(file).visit(tree))
                watched = self._linked(compile(tree, file, "exec", dont_inherit=True))
        except (SyntaxError, ValueError, RecursionError):
            return {}
        olds, news = (sorted(_nested(each), key=_name_of) for each in (usual, watched))
        exact = {old: new for old, new in zip(olds, news, strict=False) if _name_of(old) == _name_of(new)}
        return {**{_name_of(new): new for new in news}, **exact}  # type: ignore[dict-item]

    def _linked(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return value.replace(co_consts=tuple(map(self._linked, value.co_consts)))
        return self._hooks if isinstance(value, str) and value == _PLACEHOLDER else value


def _all_objects() -> list[Any]:
    """In a fork, what was there before is frozen, and must stay out of any collection."""
    if not gc.get_freeze_count():
        return gc.get_objects()
    gc.unfreeze()
    try:
        return gc.get_objects()
    finally:
        gc.freeze()


def _name_of(code: CodeType) -> tuple[str, int, tuple[str, ...]]:
    return code.co_qualname, code.co_firstlineno, code.co_freevars


def _nested(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _nested(each)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str) -> None:
        self._file = file
        self._statements: set[ast.expr] = set()

    def generic_visit(self, node: ast.AST) -> Any:
        spared = {name: vars(node).pop(name) for name in _NOT_RUN if name in vars(node)}
        super().generic_visit(node)
        vars(node).update(spared)
        return node

    def _hook(self, method: str, node: ast.expr, *args: ast.expr) -> ast.expr:
        site = ast.Constant(f"{self._file}:{node.lineno}:{node.col_offset}-{node.end_col_offset}")
        function = ast.Attribute(ast.Constant(_PLACEHOLDER), method, ast.Load())
        return ast.copy_location(ast.Call(function, [site, *args], []), node)

    def _operation(self, name: str, node: ast.expr, *operands: ast.expr) -> ast.expr:
        return ast.copy_location(ast.Call(self._hook("operator", node, ast.Constant(name)), list(operands), []), node)

    def visit_Expr(self, node: ast.Expr) -> Any:
        self._statements.add(node.value)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if not (isinstance(node.func, ast.Name) and node.func.id in _READ_THEIR_CALLER):
            use = ast.Constant("statement" if node in self._statements else "value")
            node.func = self._hook("call", node, node.func, use)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        names = tuple(type(each).__name__ for each in node.ops)
        if len(names) == 1:
            return self._operation(names[0], node, node.left, *node.comparators)
        return self._hook("chain", node, ast.Constant(names), node.left, *node.comparators)  # type: ignore[arg-type]

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return self._operation(type(node.op).__name__, node, node.left, node.right)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        return self._operation("Subscript", node, node.value, node.slice) if isinstance(node.ctx, ast.Load) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        """Only a plain name can be read a second time with no side effect."""
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return node
        old = ast.copy_location(ast.Name(node.target.id, ast.Load()), node.target)
        new = self._operation(f"Aug{type(node.op).__name__}", node.value, old, node.value)
        return ast.copy_location(ast.Assign([node.target], new), node)

    def _visit_loop(self, node: ast.For | ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        if not getattr(node, "is_async", False):
            node.iter = self._operation("For", node.iter, node.iter)
        return node

    def _visit_condition(self, node: ast.If | ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        node.test = self._truth_of(node.test)
        return node

    visit_For = visit_comprehension = _visit_loop
    visit_If = visit_IfExp = _visit_condition

    def _truth_of(self, test: ast.expr) -> ast.expr:
        if isinstance(test, ast.BoolOp):
            test.values = list(map(self._truth_of, test.values))
        elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test.operand = self._truth_of(test.operand)
        elif not isinstance(test, ast.Constant):
            return self._operation("If", test, test)
        return test

    def visit_Match(self, node: ast.Match) -> ast.Match:
        self.generic_visit(node)
        patterns = (each for case in node.cases for each in ast.walk(case.pattern))
        values = [each.value for each in patterns if isinstance(each, ast.MatchValue)]
        node.subject = self._operation("Match", node.subject, ast.Tuple(values, ast.Load()), node.subject)
        return node

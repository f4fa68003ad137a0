"""A formula of names and numbers. It is parsed and walked here, and never handed to Python to run."""

from __future__ import annotations

import ast
import functools
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .jackknife import Array

MOST_CHARACTERS = 1000
# This bounds the depth of the tree too, and so that of every recursion over it.
MOST_OPERATORS = 100

_ALLOWED = "names, numbers, brackets and + - * / **"
_FOREIGN_CHARACTER = re.compile(r"[^\w\s.+\-*/()]")
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.UAdd, ast.USub)
# A sum that is this small beside its terms is zero but for rounding, and must not serve as a denominator.
_ROUNDING = 1e-13


class Undefined(ArithmeticError):
    """Says why a formula has no value."""


@dataclass(frozen=True)
class Formula:
    # In one spelling, whatever spaces and needless brackets it was written with.
    text: str
    # In the order in which they first appear.
    names: tuple[str, ...]
    _tree: ast.expr = field(compare=False, repr=False)

    def values(self, columns: Mapping[str, Array]) -> Array:
        """One for each row of the names' columns. It is NaN where any step has no finite value."""
        return _Evaluation(columns, is_strict=False).run(self._tree)

    def value(self, numbers: Mapping[str, float]) -> float:
        """Raises Undefined where `values` gives NaN."""
        import numpy

        columns = {name: numpy.array([numbers[name]], dtype=float) for name in self.names}
        return float(_Evaluation(columns, is_strict=True).run(self._tree)[0])


@functools.lru_cache(maxsize=256)
def parse_formula(text: str) -> Formula:
    """Raises ValueError, with the reason, for anything but arithmetic."""
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"it is longer than {MOST_CHARACTERS:,} characters")
    if "^" in text:
        raise ValueError("write a power as **, not as ^")
    if foreign := _FOREIGN_CHARACTER.search(text):
        raise ValueError(f"it has {foreign[0]!r}, and may have only {_ALLOWED}")
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"it cannot be read: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise ValueError("it is nested too deeply") from None
    nodes = list(ast.walk(tree))
    if sum(isinstance(node, ast.BinOp | ast.UnaryOp) for node in nodes) > MOST_OPERATORS:
        raise ValueError(f"it has more than {MOST_OPERATORS} operators")
    for node in nodes:
        _check(node)
    names = sorted((node for node in nodes if isinstance(node, ast.Name)), key=lambda node: node.col_offset)
    if not names:
        raise ValueError("it names no count")
    return Formula(ast.unparse(tree), tuple(dict.fromkeys(node.id for node in names)), tree)


def _check(node: ast.AST) -> None:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            if number > sys.float_info.max:
                raise ValueError("it has a number that is too large")
        case ast.Call():
            raise ValueError(f"it calls a function, and may have only {_ALLOWED}. A square root is ** 0.5")
        case _ if not isinstance(node, (ast.Name, ast.Load, ast.BinOp, ast.UnaryOp, *_OPERATORS)):
            raise ValueError(f"it may have only {_ALLOWED}")


class _Evaluation:
    """All numbers are floats, so no step can take long, however large its result."""

    def __init__(self, columns: Mapping[str, Array], *, is_strict: bool) -> None:
        self._columns, self._is_strict = columns, is_strict

    def run(self, tree: ast.expr) -> Array:
        import numpy

        with numpy.errstate(all="ignore"):
            return self._of(tree)

    def _of(self, node: ast.expr) -> Array:
        import numpy

        match node:
            case ast.Name(id=name):
                return self._columns[name]
            case ast.Constant(value=int() | float() as number):
                return numpy.array([float(number)])
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -self._of(operand)
            case ast.UnaryOp(operand=operand):
                return self._of(operand)
        assert isinstance(node, ast.BinOp)
        left, right = self._of(node.left), self._of(node.right)
        result = _apply(node.op, left, right)
        # Each step is checked, since a later one can hide the fault: 1 / infinity is 0, and NaN ** 0 is 1.
        is_defined = numpy.isfinite(left) & numpy.isfinite(right) & numpy.isfinite(result)
        if self._is_strict and not is_defined.all():
            if isinstance(node.op, ast.Div) and not right.all():
                raise Undefined(f"its denominator, {ast.unparse(node.right)}, is zero")
            raise Undefined(f"{ast.unparse(node)} is no finite number")
        return numpy.where(is_defined, result, numpy.nan)


def _apply(operator: ast.operator, left: Array, right: Array) -> Array:
    import numpy

    match operator:
        case ast.Mult():
            return left * right
        case ast.Div():
            return left / right
        case ast.Pow():
            return left**right
    total = left + right if isinstance(operator, ast.Add) else left - right
    return numpy.where(abs(total) <= _ROUNDING * abs(left), 0.0, total)

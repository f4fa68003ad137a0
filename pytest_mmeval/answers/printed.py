"""Lists and dictionaries as Python prints them, which is how pandas and `datasets` write them into a CSV."""

import ast
import re
from typing import Any

_STRING_LITERAL = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)(\s*(?=['"]))?""", re.S)


def read_printed(text: str) -> Any:
    """Raises ValueError."""
    # NumPy prints ['a' 'b'], which Python would read as one string.
    with_commas = _STRING_LITERAL.sub(lambda found: found[1] + ("" if found[2] is None else ","), text.strip())
    try:
        return ast.literal_eval(with_commas)
    except (SyntaxError, RecursionError, MemoryError, TypeError) as error:
        raise ValueError(str(error)) from None

"""Networks and results, as a notebook or a prompt shows them."""

import re
from collections.abc import Iterable, Sequence

Equation = tuple[str, str, str]
Section = tuple[str, Sequence[str], Sequence[Equation]]


def fields(record: object) -> str:
    """The repr of a result: its class, and each of its properties."""
    names = [name for name, member in vars(type(record)).items() if isinstance(member, property)]
    return f"{type(record).__name__}({', '.join(f'{name}={getattr(record, name)!r}' for name in names)})"


def _prose(text: str) -> str:
    """Plain text, in which a program's names cannot be taken for Markdown, HTML or maths."""
    return re.sub(r"[\\`*_\[\]<>&$|~#]", lambda match: f"&#{ord(match[0])};", text)


def markdown(phases: Iterable[tuple[str, Sequence[Section]]]) -> str:
    """Each phase's derivation, with its equations as display maths."""
    blocks = []
    for name, sections in phases:
        blocks.append(f"### Phase {_prose(name)}")
        for title, notes, equations in sections:
            blocks += [f"**{_prose(title)}**", *map(_prose, notes)]
            if equations:
                rows = " \\\\\n".join(f"{left} &{relation} {right}" for left, relation, right in equations)
                blocks.append(f"$$\n\\begin{{aligned}}\n{rows}\n\\end{{aligned}}\n$$")
    return "\n\n".join(blocks)

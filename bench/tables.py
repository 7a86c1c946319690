"""Prints Markdown tables of figures."""

from collections.abc import Sequence
from decimal import Decimal


def significant(number: float) -> str:
    """Three significant digits, or all those before the point, with no exponent."""
    return f"{number:.0f}" if number >= 100 else f"{Decimal(f'{number:.2e}'):f}"


def print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(caption: str, columns: Sequence[str]) -> None:
    print(f"\n{caption}\n")
    print_row(columns)
    print("|---" + "|---:" * (len(columns) - 1) + "|")

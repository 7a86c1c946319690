"""Prints Markdown tables of figures, or writes them into a page."""

import argparse
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from decimal import Decimal
from pathlib import Path


def significant(number: float) -> str:
    """Three significant digits, or all those before the point, with no exponent."""
    return f"{number:.0f}" if number >= 100 else f"{Decimal(f'{number:.2e}'):f}"


def times(ratio: float) -> str:
    return f"{significant(ratio)}\N{MULTIPLICATION SIGN}"


def print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(caption: str, columns: Sequence[str], align: str = "---:") -> None:
    print(f"\n{caption}\n")
    print_row(columns)
    print("|---" + f"|{align}" * (len(columns) - 1) + "|")


def add_page_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--page", type=Path, help="write into this page, such as docs/performance.md"
    )


@contextmanager
def section(page: Path | None, name: str) -> Iterator[None]:
    """With a page, what is printed replaces the text between its two `<!-- name -->` lines."""
    if not page:
        yield
        return
    marker = f"<!-- {name} -->\n"
    parts = page.read_text(encoding="utf-8").split(marker)
    if len(parts) != 3:
        raise RuntimeError(f"{page} needs two lines of {marker.strip()}")
    with redirect_stdout(io.StringIO()) as printed:
        yield
    parts[1] = f"\n{printed.getvalue().strip()}\n\n"
    page.write_text(marker.join(parts), encoding="utf-8")


def chart_path(figures: Path, page: Path | None, name: str) -> Path:
    """Beside the page, or else beside the figures."""
    return page.with_name(f"{name}.svg") if page else figures.with_suffix(".svg")

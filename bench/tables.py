"""Prints Markdown tables of figures, or writes them into a page."""

import argparse
import io
import json
import sys
from collections.abc import Callable, Iterator, Sequence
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


def record_and_render(
    description: str | None,
    record: Callable[[Path, Path], None],
    render: Callable[[Path, Path | None], None],
) -> None:
    """The whole of a script that saves figures with a compiler, and renders them into a page."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("figures", type=Path, metavar="FIGURES.json")
    parser.add_argument("--costreamc", type=Path, help="measure first, with this compiler")
    add_page_option(parser)
    options = parser.parse_args()
    if options.figures.suffix != ".json":
        parser.error("the name of the figures must end in .json")
    try:
        if options.costreamc:
            record(options.costreamc.resolve(), options.figures)
        render(options.figures, options.page)
    except (RuntimeError, OSError, json.JSONDecodeError) as error:
        sys.exit(f"{parser.prog}: {error}")

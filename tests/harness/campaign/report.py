"""Sums the results of a campaign."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping

from campaign.trials import Result

#: A tolerance above this share of an output's peak could hide a wrong token.
LOOSE = 1e-2


def tally(title: str, counts: Mapping[str, int]) -> str:
    items = [f"{name} {count}".replace(" ", "\xa0") for name, count in sorted(counts.items())]
    text = textwrap.fill(
        "; ".join(items), 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )
    return f"{title}:\n{text}".replace("\xa0", " ")


def count(names: Iterable[Iterable[str]]) -> Counter[str]:
    return Counter(name for group in names for name in group)


def summarise(results: list[Result]) -> str:
    failed = [result for result in results if result.failure]
    sampled = [result.stats for result in results if result.stats]
    fired = {name: sum(bool(s.get(name)) for s in sampled) for name in count(sampled)}
    seconds = sum(result.seconds for result in results)
    lines = [
        f"{len(results)} programs, of which {len(failed)} failed: {[r.seed for r in failed][:50]}",
        f"{sum(r.runs for r in results)} runs agreed on {sum(r.outputs for r in results)} outputs, "
        f"in {seconds / max(len(results), 1):.2f} s of CPU for each program",
        f"{sum(r.faulted for r in results)} programs faulted, and "
        f"{sum(not r.outputs for r in results)} gave no output",
        f"{sum(r.slack > 0 for r in results)} had a tolerance, and for "
        f"{sum(r.slack > LOOSE for r in results)} it was above {LOOSE:.0%} of the peak",
        tally("Programs that ran in each way", count(r.ways for r in results)),
        tally("Programs with each feature", count(r.uses for r in results)),
    ]
    if sampled:
        lines.append(tally(f"Programs in which each step fired, of {len(sampled)} asked", fired))
        lines.append(f"Never fired: {', '.join(n for n in fired if not fired[n]) or 'none'}")
    return "\n".join(lines)

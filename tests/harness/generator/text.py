"""Source text, as lists of lines. The shrinker finds blocks by their indentation."""


def block(head: str, body: list[str], end: str = "") -> list[str]:
    return [f"{head} {{".lstrip(), *(f"  {line}" for line in body), f"}}{end}"]


def loop(index: str, count: int | str, body: list[str]) -> list[str]:
    return block(f"for (int {index} = 0; {index} < {count}; {index}++)", body)


def listed(items: list[int] | list[str]) -> str:
    return ", ".join(map(str, items))

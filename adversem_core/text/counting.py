"""Counts in words."""


def counted(number: int, one: str, many: str | None = None) -> str:
    """
    >>> counted(1, "claim"), counted(1200, "claim"), counted(0, "row has", "rows have")
    ('1 claim', '1,200 claims', '0 rows have')
    """
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"

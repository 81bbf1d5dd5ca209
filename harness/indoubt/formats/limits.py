"""How large, how deep and how repetitive a document may be, and the refusal of one that cannot be read."""

MIB = 1 << 20
LARGEST_DOCUMENT = 256 * MIB  # of those that are read whole
NESTING = 200
ALIAS_GROWTH = 100  # how many times larger YAML aliases may make a document


class Malformed(Exception):
    """The cause of a refusal. `place` grows as it rises through the readers; the last adds the file."""

    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.place = place

    def within(self, place: str) -> "Malformed":
        return Malformed(self.cause, f"{place}, {self.place}" if self.place else place)


def too_deep(place: str | None = None) -> Malformed:
    return Malformed(f"nested deeper than the limit of {NESTING} levels", place)


def check_nesting(value: object) -> None:
    level = [value]
    for _ in range(NESTING + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise too_deep()

"""How much a file may hold. docs/limits.md states the same figures."""

MIB = 1 << 20
FILE_BYTES = 1024 * MIB
BODY_BYTES = 64 * MIB  # one body, once decompressed
EXPANDED_BYTES = 1024 * MIB  # all decompressed bodies of a file
RECORDER_BYTES = 256 * MIB  # all bodies of a task, which the recorder holds in memory until it ends
NESTING = 200
ALIAS_GROWTH = 100  # how many times larger YAML aliases may make a document


class Malformed(Exception):
    """The cause of a refusal. `place` grows as it rises through the readers; `load` adds the file."""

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

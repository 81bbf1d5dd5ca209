"""How much a file may hold. docs/limits.md states the same figures."""

from indoubt.formats.limits import MIB

FILE_BYTES = 1024 * MIB
BODY_BYTES = 64 * MIB  # one body, once decompressed
EXPANDED_BYTES = 1024 * MIB  # all decompressed bodies of a file
RECORDER_BYTES = 256 * MIB  # all bodies of a task, which the recorder holds in memory until it ends

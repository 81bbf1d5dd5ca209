"""Records traffic, and reads and writes recordings. Private."""

from indoubt.recording.loading import load

__all__ = ["load"]

"""Shows a run to the test: the `World`, and what a test declares on it."""

from indoubt.world.face import World

__all__ = ["World"]

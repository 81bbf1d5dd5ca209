"""Reaches the fakes from outside the test's process: jobs that are subprocesses, and `indoubt serve`."""

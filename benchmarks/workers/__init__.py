"""Holds the world's model of each queue library to a real worker.

A row is one message: its settings, and what its task does on each run. `under_worker` and `under_world` publish it with
the same code and each give an `Observed`. Nothing says what a row should give: the real worker is the oracle.
"""

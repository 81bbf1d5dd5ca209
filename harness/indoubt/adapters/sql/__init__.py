"""Makes SQL statements points, and does to connections what races and crashes would.

The drivers are hooked, never the layers above them, so a statement is one point whatever it passes through. `hub` holds
a world's sessions, and each `on_*` module adapts one library.
"""

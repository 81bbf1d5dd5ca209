"""SQL statements as points, and what races and crashes do to connections.

The drivers are hooked, never the layers above them, so a statement is one point whatever it passes through. `hub` holds
a world's sessions, and each `on_*` module adapts one library.
"""

"""Task queues. A library's own code publishes and runs each task, and the world is its broker.

`base` has what passes between a library and the engine. Each `on_*` module is imported only once its library is.
"""

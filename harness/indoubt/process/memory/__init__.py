"""Puts the application's memory back in place: before each run, and after each crash.

`owners` says whose a class or module is, `shapes` how one object is read and written, and `nodes` what it leads to.
A `snapshot` holds all that the application's modules lead to. `sparing` takes out what is the test's or a vendor's.
`insides` adds the application's data in libraries' objects, `registrations` and `library_globals` what it registered
with them, and `ambient` the environment, the working directory and libraries' context variables.
"""

from indoubt.process.memory.keeper import Memory, keep_as_memory, registrations_of_jobs, starting_up

__all__ = ["Memory", "keep_as_memory", "registrations_of_jobs", "starting_up"]

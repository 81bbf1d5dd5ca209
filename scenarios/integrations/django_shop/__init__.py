"""A small Django shop in `project/`, and the tests that run it as its developer would."""

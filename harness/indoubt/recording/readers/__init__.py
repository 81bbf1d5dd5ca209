"""Reads foreign formats, a module for each. `recognises(document)` says whether `read(document)` applies."""

"""An oracle for the verdict: programs composed from parts whose right verdict follows from their construction.

A program fulfils one or two orders, each with one write to a vendor. It has one form of each part:

    entry or handler or sweep -> outbox -> escalation -> claim -> ledger -> compensation -> key -> the vendor

A form's docstring says why it is right, or why its bug shows, and `fits` says in which programs that reasoning holds.
A program has one planted bug at most. Nothing here asks the product what the verdict should be.
"""

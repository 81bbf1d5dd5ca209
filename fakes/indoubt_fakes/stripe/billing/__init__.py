"""Stripe Billing: the catalog, subscriptions, invoices, Checkout, credit notes and meters.

From the bottom up: `totals` prices lines and `drafts` puts them on an invoice; `collection` gets it paid, and
`standing` makes a subscription's status follow; `cycle` bills a subscription as time passes, and `revisions` when it
changes. Most other modules are the endpoints of one resource.
"""

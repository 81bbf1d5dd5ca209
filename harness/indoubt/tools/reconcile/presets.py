"""What is known about vendors' exports. Each tuple of columns lists alternatives, best first."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Preset:
    """An export is recognised by having all the columns of one of its `signs`. Its amounts are in major units."""

    signs: tuple[tuple[str, ...], ...] = ()
    key: tuple[str, ...] = ()
    money: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    status: tuple[str, ...] = ()
    # Filled on an order's first row alone.
    head: tuple[str, ...] = ()
    # Blank on the vendor's own movements of money, which nobody's books have a key for.
    source: tuple[str, ...] = ()
    statuses: dict[str, str] = field(default_factory=dict)


NONE = Preset()
PRESETS = {
    "stripe-balance": Preset(
        signs=(("id", "Type", "Source", "Amount", "Fee", "Net"),),
        key=("Source",),
        money=("Amount",),
        time=("Created (UTC)", "Created"),
        source=("Source",),
    ),
    "stripe-report": Preset(
        signs=(("balance_transaction_id", "gross", "fee", "net"),),
        key=("source_id", "balance_transaction_id"),
        money=("gross",),
        time=("created_utc", "created"),
        source=("source_id",),
    ),
    "stripe-payments": Preset(
        signs=(("id", "Amount", "Amount Refunded", "Created date (UTC)"), ("id", "Amount Refunded", "Created (UTC)")),
        key=("id",),
        money=("Amount",),
        time=("Created date (UTC)", "Created (UTC)"),
        status=("Status",),
        statuses={"paid": "succeeded"},
    ),
    "shopify-orders": Preset(
        signs=(("Name", "Total", "Lineitem name"),),
        key=("Name",),
        money=("Total",),
        time=("Created at",),
        status=("Financial Status",),
        head=("Total",),
    ),
    "shopify-transactions": Preset(
        signs=(("Order", "Name", "Kind", "Gateway", "Amount"),),
        key=("Name",),
        money=("Amount",),
        time=("Created At",),
        status=("Status",),
        statuses={"success": "succeeded", "failure": "failed"},
    ),
}

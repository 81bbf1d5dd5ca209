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
    # Differs between a payment and its refund.
    row_id: tuple[str, ...] = ()
    # Filled on an order's first row alone.
    head: tuple[str, ...] = ()
    # Blank on the vendor's own movements of money, which nobody's books have a key for.
    source: tuple[str, ...] = ()
    statuses: dict[str, str] = field(default_factory=dict)
    # Statuses of rows that moved no money, besides the usual words for a decline.
    unpaid: tuple[str, ...] = ()
    # What a row is, if no payment: its role in movements.py, the columns that tell, and a pattern of their values.
    roles: tuple[tuple[str, tuple[str, ...], str], ...] = ()


_PAYPAL_ID = ("Transaction ID", "Transaktionscode", "Numéro de transaction", "Id. de transacción")
_PAYPAL_TYPE = ("Type", "Typ", "Tipo", "Description", "Beschreibung", "Descripción")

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
        unpaid=("blocked", "requires_payment_method"),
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
        unpaid=("error",),
        # An authorization only reserves what its capture then takes.
        roles=(("own", ("Kind",), "^(authorization|void)$"), ("refund", ("Kind",), "^refund$")),
    ),
    "shopify-payouts": Preset(
        signs=(("Transaction Date", "Type", "Payout Status", "Amount", "Fee", "Net"),),
        key=("Order", "Order ID"),
        money=("Amount",),
        time=("Transaction Date",),
        status=("Payout Status",),
        statuses={"paid": "succeeded"},
        roles=(
            ("own", ("Type",), "payout|reserve|adjustment|debit|credit|fee"),
            ("refund", ("Type",), "^refund$"),
            ("dispute", ("Type",), "dispute|chargeback|refund.fail"),
        ),
    ),
    "paypal-activity": Preset(
        signs=(
            ("Date", "Time Zone", "Currency", "Transaction ID"),
            ("Datum", "Zeitzone", "Währung", "Transaktionscode"),
            ("Date", "Fuseau horaire", "Devise", "Numéro de transaction"),
            ("Fecha", "Zona horaria", "Divisa", "Id. de transacción"),
        ),
        key=_PAYPAL_ID,
        row_id=_PAYPAL_ID,
        money=("Gross", "Amount", "Brutto", "Avant commission", "Brut", "Bruto"),
        time=("Date", "Datum", "Fecha"),
        status=("Status", "État", "Estado"),
        statuses=dict.fromkeys(("completed", "abgeschlossen", "terminé", "effectué", "completado"), "succeeded"),
        roles=(
            ("refund", _PAYPAL_TYPE, "refund|rückzahlung|remboursement|reembolso"),
            ("dispute", _PAYPAL_TYPE, "chargeback|payment reversal|rückbuchung|rétrofacturation|contracargo"),
            (
                "own",
                _PAYPAL_TYPE,
                "currency conversion|withdrawal|(bank|card) deposit|\\bhold\\b|release|reserve|authorization|cart item"
                "|währungsumrechnung|allgemeine abbuchung|bankgutschrift|einbehaltung|freigabe|autorisierung"
                "|conversion de devise|virement standard|conversión de divisas|retirada",
            ),
            ("own", ("Balance Impact", "Auswirkung auf Guthaben", "Impact sur le solde"), "^m[eé]mo$"),
        ),
    ),
}

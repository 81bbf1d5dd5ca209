"""The words that exports label things with, in the languages that they are most often written in.

Each is a pattern for both `re` and polars. A word is only ever a clue: values confirm it, or stand in for it.
"""

import re

_TOTAL = (
    r"(?:grand|sub|net)?[ -]?total(?:s|e|i|es|t|en)?|totaux|totaal|sous-total|sums?|(?:gesamt|zwischen|end)?summen?"
    r"|(?:ins)?gesamt(?:betrag|ergebnis)?|ergebnis|eindtotaal|somme|suma|summa|soma|razem|celkem"
    r"|yhteensä|i alt|toplam|összesen|jumlah|итого|всего"
    r"|[総总總小]?合?[計计]|합계"
)
# "Total", "Total (2 orders)" and "March total", but not "TOTAL-17" or "Totalizer".
TOTAL = rf"(?i)^[\s*=#-]*(?:{_TOTAL})(?:$|[\s:(*=：.])|\s(?:{_TOTAL})[\s:*]*(?:\(.*\))?$"
BALANCE = (
    r"(?i)^(?:(?:opening|closing|beginning|ending|starting|previous|new) balance|balance (?:brought|carried|as|at|on)\b"
    r"|(?:anfangs|end|schluss|eröffnungs|begin|eind)saldo|(?:alter|neuer) (?:saldo|kontostand)|kontostand"
    r"|solde (?:initial|final|au|précédent)|(?:ancien|nouveau) solde|saldo (?:ini[cz]iale?|finale?|anterior))"
)
# As a statement says after each day or page. A payment may be described so too.
ANY_BALANCE = r"(?i)balance|s ?a ?l ?d ?o|solde|kontostand|übertrag|carried forward|brought forward"
AVERAGE = r"(?i)^(?:average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia|gemiddelde)\b"
COUNT = r"(?i)\b(?:count|rows|records|items|transactions|number of|anzahl|nombre|aantal)\b"
CURRENCY = (
    r"(?i)currenc(?:y|ies)|ccy|\bcurr?\b|w(?:ä|ae?)hrung|devise|divisa|mon[e]da|moeda|valuta|waluta|munt"
    r"|валюта|通貨|币种"
)
AMOUNT = (
    r"(?i)amount|amt|total|gross|price|value|cents|minor|betrag|umsatz|montant|importe|importo|bedrag|valor"
    r"|kwota|сумма"
)
MONEY = rf"{AMOUNT}|fee|net|tax|vat|balance|debit|credit|saldo|solde|gebühr|brutto|mwst"
CLOCK = (
    r"(?i)^(?:\w+ )?(?:time(?: of day)?|uhrzeit|zeit|heure|hora|ora|orario|tijd|tid|godzina|時間|时间)(?: ?\(.*\))?$"
)
_OF_PAYMENT = (
    r"(?:(?:created|creation|transaction|trans|txn|payment|financial|charge|booking|zahlungs|transaktions)[ _.-]*)?"
)
ZONE = (
    rf"(?i)^{_OF_PAYMENT}(?:time[ _]?zone|tz|zeitzone|fuseau horaire|zona horaria|fuso (?:orario|horário)|tijdzone"
    r"|tidszon)$"
)
# "Transaction Status" and "Estado del pago", but not "Email Status".
STATUS = (
    rf"(?i)^{_OF_PAYMENT}(?:stat(?:us|e|ut|o)|état|estado|estatus|situação|result|outcome|durum|stav|tila|статус"
    r"|状态|狀態|ステータス|상태)(?: (?:d\w+|of) (?:la )?(?:pa[giy]\w+|transa\w+))?$"
)
_DECLINED = (
    r"fail(?:ed|ure)|declined?|denied|refused|rejected|reverted|unsuccessful|fehlgeschlagen|abgelehnt|geweigerd|mislukt"
    r"|(?:refus|échou|rejet)ée?|(?:denegad|rechazad|fallid|recusad|negad|rifiutat|fallit|negat)[oa]|odrzucon[aoy]|nekad"
    r"|misslyckad|başarısız|отклон[её]н[ао]?|失败|失敗|실패|^deny$"
)
_CALLED_OFF = (
    r"cancell?ed|expired|voided|abandoned|abgebrochen|storniert|annulée?|geannuleerd|(?:cancelad|annullat)[oa]"
    r"|отмен[её]н[ао]?|charged[ _-]back|^(?:cancel|expire|void)$"
)
# A payment with such a status, as "processor_declined", moved no money. One whose refund failed did.
DECLINED, CALLED_OFF = (rf"(?:^|[\s_-])(?:{words})(?:$|[\s_:(-])" for words in (_DECLINED, _CALLED_OFF))
NOT_THE_PAYMENT = r"refund|dispute|chargeback|payout|partial|\bnot\b"
UNFINISHED = (
    *("pending", "processing", "in_progress", "in progress", "queued", "submitted", "sending", "started", "unknown"),
    *("in_doubt", "incomplete", "requires_action", "requires_capture", "requires_confirmation", "uncaptured"),
    *("open", "unpaid", "requires_payment_method"),
)
# Statuses of a payment whose money has not arrived, has gone back, and is there.
WAITS = (
    rf"^(?:(?:payment|settlement|capture)[ _-])?(?:{'|'.join(UNFINISHED)}|authori[sz]ed|scheduled|initiated|draft|held"
    r"|on[ _-]hold|(?:past[ _-]|over)?due|outstanding|unsettled|uncleared|unclaimed|uncollectible|in[ _-]transit"
    r"|(?:in|under)[ _-]review|not[ _-](?:paid|captured|received)|part(?:ial)?ly[ _-](?:paid|captured)"
    r"|(?:pending|awaiting|waiting)(?:[ _-](?:for[ _-])?(?:pay|capt|settl|auth|appr|conf|subm|cust|fund|rev)\w+)?"
    r"|ausstehend|offen|en attente|pendiente|pendente|in sospeso|in attesa|openstaand)$"
)
RETURNED = (
    r"^(?:(?:part(?:ial)?|ful)ly[ _-]|partial[ _-])?(?:refunded|reversed|returned|bounced|disputed|chargeback"
    r"|dispute[ _-]lost|(?:zurück|rück)?erstattet|remboursée?|reembolsad[oa]|rimborsat[oa]|terugbetaald)$"
    r"|^(?:partial|full)[ _-]refund$"
)
PAID = (
    r"^(?:|paid|succe(?:eded|ss|ssful)|completed?|settled|captured|cleared|received|posted|booked|done|ok|confirmed"
    r"|fulfilled|shipped|delivered|bezahlt|abgeschlossen|payée?|pagad[oa]|pagat[oa]|pago|betaald)$"
)
# What a column says of a payment, by the word in its heading.
SHORTFALLS = {
    "refunded": r"refund(?:ed|s)?|reversed|erstattet|remboursé|reembolsado",
    "disputed": r"disputed?|charged?back",
    "captured": r"captured",
    "paid": r"paid|received",
}
NO = r"^(?:false|f|no|n|0|nein|non|falsch|faux)$"
NOTHING = r"^(?:|-+|null|none|nan|n/?a|\\n|failed|cancell?ed|not?[ _-].*)$"
DISPUTE_WON = r"^(?:won|warning.*|prevented)$"

CURRENCY_COLUMNS = ("currency", "currency code", "ccy", "währung", "devise", "divisa", "moneda", "moeda", "valuta")
TIME_COLUMNS = ("created_at", "created (UTC)", "created date (UTC)", "created", "timestamp", "date", "time")
# The values of a column that says which way an unsigned amount went: out, and in.
DIRECTIONS = (
    *(("debit", "credit"), ("dr", "cr"), ("db", "cr"), ("d", "c"), ("dbit", "crdt"), ("out", "in"), ("-", "+")),
    *(("soll", "haben"), ("s", "h"), ("af", "bij"), ("débit", "crédit"), ("debet", "credit"), ("débito", "crédito")),
    *(("dare", "avere"), ("debe", "haber"), ("withdrawal", "deposit"), ("outgoing", "incoming")),
    *(("outbound", "inbound"), ("outflow", "inflow"), ("ausgang", "eingang"), ("belastung", "gutschrift")),
)
# The same as patterns, with the words that tell a direction only in a column of types or as a heading.
TYPE = r"(?i)^(?:(?:transaction|trans|txn|entry|record|reporting)[ _.-]*)?(?:type?|tipo|kind|category|direction|art)$"
OUT, IN = (
    rf"^(?:(?:paid|money|cash|transfer)[ _-])?(?:{'|'.join(re.escape(pair[way]) for pair in DIRECTIONS)}|{more})s?"
    r"(?: am(?:oun)?t)?(?: ?\(.*\))?$"
    for way, more in enumerate(("expense|payout|bill|sent|spend|ausgabe", "receipt|income|sale|received?|einnahme"))
)
SALE = r"^(?:payment|charge|sale|capture)s?$"
BACK = (
    r"^(?:\w+[ _-])?(?:refund|return|reversal|chargeback|dispute|credit[ _-](?:note|memo)|(?:rück)?erstattung"
    r"|remboursement|reembolso)s?$"
)

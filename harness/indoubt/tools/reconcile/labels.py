"""The words that exports label things with, in the languages that they are most often written in.

Each is a pattern for both `re` and polars. A word is only ever a clue: values confirm it, or stand in for it.
"""

_TOTAL = (
    r"(?:grand|sub|net)?[ -]?total(?:s|e|i|es|t|en)?|totaux|totaal|sous-total|sums?|(?:gesamt|zwischen|end)?summen?"
    r"|(?:ins)?gesamt(?:betrag|ergebnis)?|ergebnis|eindtotaal|somme|suma|summa|soma|razem|celkem|yhteensä|i alt|toplam|összesen|jumlah|итого|всего"
    r"|[総总總小]?合?[計计]|합계"
)
# "Total", "Total (2 orders)" and "March total", but not "TOTAL-17" or "Totalizer".
TOTAL = rf"(?i)^[\s*=#-]*(?:{_TOTAL})(?:$|[\s:(*=：.])|\s(?:{_TOTAL})[\s:*]*(?:\(.*\))?$"
BALANCE = (
    r"(?i)^(?:(?:opening|closing|beginning|ending|starting|previous|new) balance|balance (?:brought|carried|as|at|on)\b"
    r"|(?:anfangs|end|schluss|eröffnungs|begin|eind)saldo|(?:alter|neuer) (?:saldo|kontostand)|kontostand"
    r"|solde (?:initial|final|au|précédent)|(?:ancien|nouveau) solde|saldo (?:ini[cz]iale?|finale?|anterior))"
)
COUNT = r"(?i)\b(?:count|rows|records|items|transactions|number of|anzahl|nombre|aantal)\b"
CURRENCY = (
    r"(?i)currenc(?:y|ies)|ccy|\bcurr?\b|w(?:ä|ae?)hrung|devise|divisa|mon[e]da|moeda|valuta|waluta|munt|通貨|币种"
)
AMOUNT = r"(?i)amount|amt|total|gross|price|value|cents|minor|betrag|umsatz|montant|importe|importo|bedrag|valor"
MONEY = rf"{AMOUNT}|fee|net|tax|vat|balance|debit|credit|saldo|solde|gebühr|brutto|mwst"
CLOCK = (
    r"(?i)^(?:\w+ )?(?:time(?: of day)?|uhrzeit|zeit|heure|hora|ora|orario|tijd|tid|godzina|時間|时间)(?: ?\(.*\))?$"
)
ZONE = r"(?i)^(?:time[ _]?zone|tz|zeitzone|fuseau horaire|zona horaria|fuso (?:orario|horário)|tijdzone|tidszon)$"

STATUS_COLUMNS = ("status", "state", "payment status", "statut", "état", "estado", "stato")
CURRENCY_COLUMNS = ("currency", "currency code", "ccy", "währung", "devise", "divisa", "moneda", "moeda", "valuta")
TIME_COLUMNS = ("created_at", "created (UTC)", "created date (UTC)", "created", "timestamp", "date", "time")
# A payment with such a status moved no money.
DECLINED = (
    *("failed", "failure", "declined", "denied", "refused", "rejected", "reverted"),
    *("fehlgeschlagen", "abgelehnt", "refusé", "denegado"),
)
# The values of a column that says which way an unsigned amount went: out, and in.
DIRECTIONS = (
    *(("debit", "credit"), ("dr", "cr"), ("db", "cr"), ("d", "c"), ("dbit", "crdt"), ("out", "in")),
    *(("soll", "haben"), ("s", "h"), ("af", "bij"), ("débit", "crédit")),
)

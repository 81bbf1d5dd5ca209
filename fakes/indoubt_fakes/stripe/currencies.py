"""Currencies: their smallest units, their countries, and the fixed rates at which the fake converts them."""

_ZERO_DECIMAL = "bif clp djf gnf jpy kmf krw mga pyg rwf ugx vnd vuv xaf xof xpf"
_THREE_DECIMAL = "bhd jod kwd omr tnd"
_DECIMALS = dict.fromkeys(_ZERO_DECIMAL.split(), 0) | dict.fromkeys(_THREE_DECIMAL.split(), 3)
# Round figures of about the right size, for one US dollar. Any other currency is at par.
_PER_DOLLAR = {"aed": 3.67, "aud": 1.5, "brl": 5, "cad": 1.35, "chf": 0.9, "cny": 7, "czk": 23, "dkk": 6.8}
_PER_DOLLAR |= {"eur": 0.9, "gbp": 0.8, "hkd": 7.8, "huf": 360, "idr": 16_000, "ils": 3.7, "inr": 85, "jpy": 150}
_PER_DOLLAR |= {"krw": 1400, "mxn": 18, "myr": 4.5, "nok": 10.5, "nzd": 1.65, "php": 57, "pln": 4, "ron": 4.5}
_PER_DOLLAR |= {"sek": 10.5, "sgd": 1.3, "thb": 35, "try": 35, "vnd": 25_000, "zar": 18, "clp": 950, "kwd": 0.3}
_EURO = "AT BE BG CY DE EE ES FI FR GR HR IE IT LT LU LV MT NL PT SI SK"
_OF_COUNTRY = {code[:2].upper(): code for code in _PER_DOLLAR} | dict.fromkeys(_EURO.split(), "eur") | {"LI": "chf"}


def decimals(currency: str) -> int:
    return _DECIMALS.get(currency, 2)


def of_country(country: str) -> str:
    return _OF_COUNTRY.get(country, "usd")


def rate(source: str, target: str) -> float:
    """Between the smallest units, as a balance transaction gives it."""
    whole = _PER_DOLLAR.get(target, 1) / _PER_DOLLAR.get(source, 1)
    return float(f"{whole * 10 ** (decimals(target) - decimals(source)):.6g}")


def convert(amount: int, at: float | None) -> int:
    return amount if at is None else round(amount * at)

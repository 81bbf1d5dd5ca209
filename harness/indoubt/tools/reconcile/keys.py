"""Keys, and what spreadsheets do to them. A key is text, so `007` is not `7`."""

from decimal import Decimal

import polars as pl

from indoubt.tools.reconcile.amounts import Complain

# Joins the parts of a key. A run of them marks the stand-in key of a row that has none.
JOINER = "\x1f"
NO_KEY = JOINER * 9
BLANK_KEYS = ("", "-", "--", "null", "NULL", "None", "NaN", "n/a", "N/A", "#N/A", "\\N")
# How an export stops a spreadsheet from reading a key as a number.
_KEPT_AS_TEXT = r'^="([^"]*)"$'
# Only a spreadsheet puts no-break spaces in a key.
_SPACED_NUMBER = "^[1-9][0-9]{0,2}(?:[\u00a0\u202f][0-9]{3})+$"
_EXPONENTIAL = r"^[1-9](?:[.,][0-9]+)?[Ee]\+[0-9]{1,2}$"
# Excel shows a number of twelve digits or more with an exponent, and saves it as shown.
_SHOWN_WHOLE = 11
_CAUSES = {
    "differ only in leading zeros, which a spreadsheet drops from a number": (r"(^|\D)0+(\d)", "${1}${2}"),
    "differ only after the 15th digit, where a spreadsheet puts zeros in a number": (r"^(\d{15})\d+$", "$1"),
}


def key_part(cells: pl.DataFrame, complain: Complain) -> pl.Series:
    """`cells` has `row` and `text`."""
    texts = cells["text"].str.normalize("NFC").str.replace(_KEPT_AS_TEXT, "$1")
    if (is_spaced := texts.str.contains(_SPACED_NUMBER)).any():
        texts = texts.str.replace_all(r"\D", "").zip_with(is_spaced, texts)
    whole = {}
    for row, text in cells.filter(texts.str.contains(_EXPONENTIAL)).iter_rows():
        number = Decimal(text.replace(",", "."))
        if number.adjusted() >= max(_SHOWN_WHOLE, len(number.as_tuple().digits)):
            cause = "a spreadsheet took the key for a number, and lost its last digits to scientific notation"
            raise complain(row, f"{text!r}: {cause}; export it again, or import the column as text")
        whole[text] = format(number, "f")
    return texts.replace(whole) if whole else texts


class Unmatched:
    """The keys of each file that the other lacks as they are written."""

    def __init__(self, ours: pl.Series, theirs: pl.Series) -> None:
        # Hashes take a fraction of the keys' memory. A collision only leaves a respelled key unmatched.
        self._sides = [
            one.filter(~one.hash().is_in(other.hash().implode()) & ~one.str.starts_with(NO_KEY))
            .unique()
            .to_frame("key")
            for one, other in ((ours, theirs), (theirs, ours))
        ]

    def respelled(self) -> pl.DataFrame:
        """Each `key` and `key_theirs` that are one but for what saving does: #1001, 1001.0, 1,001, ORD-1 and ord-1.

        Vendors' ids are case-sensitive, so two spellings that both mix cases stay apart.
        """
        bare = pl.col("key").str.normalize("NFKC").str.replace_all(r"\p{Cf}|\x00", "")
        bare = bare.str.replace_all(rf"(^|{JOINER})['#]+", "$1")
        bare = bare.str.replace_all(rf"(\b\d+)[.,]00?({JOINER}|$)", "$1$2").str.replace(r"^(\d{4,})\.0+$", "$1")
        is_grouped = bare.str.contains(r"^[1-9]\d{0,2}(?:[,.' ]\d{3})+$")
        bare = pl.when(is_grouped).then(bare.str.replace_all(r"\D", "")).otherwise(bare)
        ours, theirs = (
            side.with_columns(bare=bare).with_columns(loose=pl.col("bare").str.to_lowercase()) for side in self._sides
        )
        self._sides = [ours, theirs]
        pairs = ours.unique("loose", keep="none").join(
            theirs.unique("loose", keep="none"), on="loose", suffix="_theirs"
        )
        a, b = pl.col("bare"), pl.col("bare_theirs")
        one_case = [(side == side.str.to_lowercase()) | (side == side.str.to_uppercase()) for side in (a, b)]
        return pairs.filter((a == b) | one_case[0] | one_case[1]).sort("key")

    def causes(self) -> list[str]:
        """Why keys that stay apart may be the same, after `respelled`."""
        notes = []
        for cause, (pattern, kept) in _CAUSES.items():
            ours, theirs = (
                side.with_columns(damaged=pl.col("loose").str.replace_all(pattern, kept)).unique("damaged")
                for side in self._sides
            )
            pairs = ours.join(theirs, on="damaged").filter(pl.col("loose") != pl.col("loose_right")).sort("key")
            if "15th" in cause:
                pairs = pairs.filter(pl.any_horizontal(pl.col("loose", "loose_right").str.contains(r"^\d{15}0+$")))
            if pairs.height:
                example = f"{pairs['key'][0]!r} and {pairs['key_right'][0]!r}"
                notes.append(f"unmatched keys that {cause}: {pairs.height:,}, such as {example}; export them as text")
        return notes

"""Text as it is compared."""

import polars as pl

# Its case is part of it.
_VENDOR_ID = r"^[a-z]{2,8}_[0-9][A-Za-z0-9]{8,}$"


def plain(texts: pl.Series) -> pl.Series:
    """Text without the differences that typing or saving a file makes: case, spacing, composed accents, a full stop
    after the last word, 1.50 for 1.5."""
    distinct = texts.unique()
    words = distinct.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    words = words.str.replace(r"(\p{L})\.$", "$1")
    for grouped, mark in ((r"^-?\d{1,3}(,\d{3})+\.\d+$", ","), (r"^-?\d{1,3}(\.\d{3})+,\d\d?$", ".")):
        words = words.str.replace_all(mark, "", literal=True).zip_with(words.str.contains(grouped), words)
    words = words.str.replace(r"^(-?\d+),(\d\d?)$", "$1.$2").str.replace(r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$", "$1$2")
    words = distinct.zip_with(distinct.str.contains(_VENDOR_ID), words)
    return texts.replace_strict(distinct, words, return_dtype=pl.String) if len(texts) else texts


def among(texts: pl.Series, pattern: str) -> pl.Series:
    """Which texts match, in a column that has few distinct ones."""
    distinct = texts.unique()
    return texts.is_in(distinct.filter(distinct.str.contains(pattern)).implode())


def plain_words(words: list[str] | tuple[str, ...]) -> list[str]:
    return plain(pl.Series(words, dtype=pl.String)).to_list()

"""Finds secrets in text by their shape, by a cue in front of them, or because they were seen elsewhere."""

import base64
import html
import re
from collections.abc import Callable
from urllib.parse import quote, unquote

from indoubt.redact import credentials, shapes
from indoubt.redact.field_names import kind_of, snake
from indoubt.redact.ledger import Ledger
from indoubt.redact.pseudonyms import digits_of, holds_pseudonym, is_replacement
from indoubt.redact.rules import Rules

_ESCAPED_SPACE = re.compile(r"(\\[nrt])")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}|&#\w{2,6};|&commat;|\\u00[2-7][0-9A-Fa-f]")
_UNSPACED = re.compile(r"[^\s\"'<>]+")
_THREE_DIGITS = re.compile(r"[0-9]{3}|[0-9]{2}[ .][0-9]{2}")
_NUMBER_AND_WORD = re.compile(r"[0-9] [A-Z]")
_KEPT_USER = re.compile(r"(?:AC|SK)[0-9a-fA-F]{32}|api")  # Twilio's user is an id, and also stands in its URLs
# Any other first word may be a login, or a passphrase's.
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|digest|oauth|bot|(?:api)?key|signature|hmac|jwt|negotiate|ntlm) ")
_MARK = re.compile(r"(redacted-[a-z]{10})")


class FreeText:
    def __init__(self, rules: Rules, ledger: Ledger) -> None:
        self._rules = rules
        self._ledger = ledger
        self.clean: set[str] = set()  # traffic repeats itself; stale once the ledger has learned more

    def certain(self, text: str) -> str:
        """Only what cannot be an id, an amount or a status."""
        if text in self.clean:
            return text
        for pattern in self._rules.patterns:
            parts = _MARK.split(text)  # a user's pattern may well match a pseudonym
            parts[::2] = [self._swap(pattern, "custom", part) for part in parts[::2]]
            text = "".join(parts)
        text = self.credentials_and_emails(text)
        if "+" in text:
            text = self._swap(shapes.INTERNATIONAL_PHONE, "phone", text)
        return self._ledger.recall_phrases(text)

    def credentials(self, text: str) -> str:
        return self._swap(credentials.SHAPED, "credential", text)

    def credentials_and_emails(self, text: str) -> str:
        text = self.credentials(text)
        if "@" in text:
            text = credentials.IN_URL.sub(lambda found: found[1] + self._ledger.swap("credential", found[2]), text)
            text = shapes.EMAIL.sub(self._email, text)
        return text

    def formatted(self, text: str) -> str:
        """What has a pseudonym in its own format, or is a secret although it is spelt in everyday words."""
        text = self.certain(text)
        if ":" in text or "=" in text or " is " in text:
            text = shapes.BARE_PAIR.sub(self._pair, shapes.QUOTED_PAIR.sub(self._pair, text))
        if _THREE_DIGITS.search(text):
            text = self._numbers(self._swap(shapes.IP_ADDRESS, "ip", text))
        return self._swap(shapes.STREET, "address", text) if _NUMBER_AND_WORD.search(text) else text

    def prose(self, text: str) -> str:
        if text in self.clean:
            return text
        new = self._prose(text)
        if new == text:
            self.clean.add(text)
        return new

    def _prose(self, text: str) -> str:
        if "\\" in text and len(parts := _ESCAPED_SPACE.split(text)) > 1:
            parts[::2] = map(self.prose, parts[::2])
            return "".join(parts)
        if _ESCAPE.search(text):
            text = _UNSPACED.sub(self._escaped, text)
        return self._plain(text)

    def authorization(self, value: str) -> str:
        scheme, _, token = value.partition(" ")
        if not token or not _SCHEME.match(value):
            return self._ledger.swap("credential", value)
        if scheme.lower() == "basic" and (basic := self._basic(token.strip())):
            return f"{scheme} {basic}"
        return f"{scheme} {self._ledger.swap('credential', token.strip())}"

    def _basic(self, token: str) -> str | None:
        try:
            user, colon, password = base64.b64decode(token + "==", validate=False).decode().partition(":")
        except ValueError:
            return None
        if not colon:
            return None
        if shapes.EMAIL.fullmatch(address := user.removesuffix("/token")):
            name = self._ledger.swap("email", address) + user[len(address) :]
        else:
            name = (
                user if _KEPT_USER.fullmatch(user) else self._ledger.swap("credential", user, remember=len(user) > 15)
            )
        new = f"{name}:{self._ledger.swap('credential', password)}"
        return token if new == f"{user}:{password}" else base64.b64encode(new.encode()).decode()

    def _plain(self, text: str) -> str:
        from indoubt.redact import cued_shapes

        text = credentials.AFTER_SCHEME.sub(lambda found: self.authorization(found.group()), text)
        text = self.certain(text)
        if ":" in text or "=" in text or " is " in text:
            for pattern in (shapes.QUOTED_PAIR, shapes.BARE_PAIR, cued_shapes.INPUT_TAG, cued_shapes.LINE_PAIR):
                text = pattern.sub(self._pair, text)
        if "-" in text:
            text = self._swap_cued(cued_shapes.SPACED_CREDENTIAL, "credential", text)
        if "</" in text:
            text = cued_shapes.ELEMENT.sub(self._pair, text)
        if _THREE_DIGITS.search(text):
            text = self._numbers(text)
        if " " in text or "\n" in text:
            text = self._swap(shapes.STREET, "address", text)
            for pattern in cued_shapes.NAMES:
                text = pattern.sub(self._cued_name, text)
        return self._ledger.recall_names(text)

    def _numbers(self, text: str) -> str:
        ledger = self._ledger
        text = self._swap(shapes.IBAN, "identifier", text, shapes.is_iban)
        text = self._swap(shapes.CARD, "card", text, lambda card: shapes.is_card(card) and card not in ledger.ids)
        text = self._swap(shapes.SOCIAL_SECURITY, "identifier", text)
        text = self._swap(shapes.LOCAL_PHONE, "phone", text, lambda phone: phone not in ledger.ids)
        text = self._swap_cued(shapes.SECURITY_CODE, "identifier", text)
        text = self._swap_cued(shapes.CUED_PHONE, "phone", text)
        return self._swap(shapes.DIGIT_RUN, "phone", text, lambda run: ledger.knows_phone(digits_of(run)))

    def _swap(self, pattern: re.Pattern[str], kind: str, text: str, holds: Callable[[str], bool] = bool) -> str:
        return pattern.sub(lambda found: self._ledger.swap(kind, found[0]) if holds(found[0]) else found[0], text)

    def _swap_cued(self, pattern: re.Pattern[str], kind: str, text: str) -> str:
        return pattern.sub(lambda found: found[1] + self._ledger.swap(kind, found[2]), text)

    def _email(self, found: re.Match[str]) -> str:
        before = found.string[max(found.start() - 210, 0) : found.start()]
        in_url = re.search(r"://[^\s/]*:$", before) or (before.endswith("://") and holds_pseudonym(found[0]))
        return found[0] if in_url else self._ledger.swap("email", found[0])

    def _pair(self, found: re.Match[str]) -> str:
        if is_replacement(re.split("[_ -]", found["key"])[-1]):
            return found[0]  # its random letters may end like a field's name, such as `Ip`
        value = found["value"]
        kind = kind_of((snake(found["key"]),), value, {})
        if kind is None or (found.re is shapes.BARE_PAIR and value.isalpha() and ": " in found[0] and value.islower()):
            return found[0]
        has_scheme = kind == "credential" and _SCHEME.match(value)
        new = self.authorization(value) if has_scheme else self._ledger.swap(kind, value)
        return found.string[found.start() : found.start("value")] + new

    def _cued_name(self, found: re.Match[str]) -> str:
        words = found[2].split(" ")
        count = next((place for place, word in enumerate(words) if word.casefold() in shapes.NOT_NAMES), len(words))
        name = " ".join(words[:count])
        return found[1] + self._ledger.swap("name", name) + found[2][len(name) :]

    def _escaped(self, found: re.Match[str]) -> str:
        """Percent-encoding, entities and JSON escapes hide shapes. A word is respelled only if it held a secret."""
        word = found.group()
        if not _ESCAPE.search(word):
            return word
        plain = re.sub(r"\\u(00[2-7][0-9A-Fa-f])", lambda escape: chr(int(escape[1], 16)), word)
        plain = unquote(unquote(re.sub(r"&#\w{2,6};|&commat;", lambda entity: html.unescape(entity[0]), plain)))
        new = self._plain(plain)
        if new == plain:
            return word
        return quote(new, safe="/:?&=#;,", errors="replace") if "%" in word else new

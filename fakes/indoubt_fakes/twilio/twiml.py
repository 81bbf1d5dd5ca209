"""TwiML: a handler's answer to an incoming text, and the instructions of a call."""

from xml.etree.ElementTree import Element, ParseError, fromstring

from indoubt.service import Object, Reply, UnknownRoute
from indoubt_fakes.twilio import params


def parsed(document: str | bytes) -> Element | None:
    """None for what is not TwiML, which Twilio logs as an error and does not act on."""
    try:
        root = fromstring(document.strip())
    except (ParseError, ValueError, LookupError):
        return None
    return root if root.tag == "Response" else None


def replies(answer: Reply, incoming: Object) -> list[Object]:
    """The messages that an answer asks for, each as the parameters that would create it."""
    back = {"To": incoming["from"], "From": incoming["to"]}
    media_type = next((value for name, value in answer.headers.items() if name.lower() == "content-type"), "")
    if media_type.startswith("text/plain"):  # Twilio sends such an answer as it stands
        text = answer.body.decode(errors="replace").strip()
        return [{**back, "Body": text}] if text else []
    if (root := parsed(answer.body)) is None:
        return []
    if root.find("Redirect") is not None:
        raise UnknownRoute("TwiML's <Redirect> is not modelled.")
    return [back | _message(verb) for verb in root if verb.tag in ("Message", "Sms")]


def _message(verb: Element) -> Object:
    named = {"To": verb.get("to"), "From": verb.get("from"), "StatusCallback": verb.get("statusCallback")}
    body = "".join([verb.text or "", *(each.text or "" for each in verb.iter("Body"))]).strip()
    media = [(each.text or "").strip() for each in verb.iter("Media")]
    return {name: value for name, value in named.items() if value} | {"Body": body, "MediaUrl": media}


def dialled(document: str) -> list[str]:
    """Whom a call's instructions go on to ring."""
    if (root := parsed(document)) is None:
        return []
    if verb := next((each.tag for each in root.iter() if each.tag in ("Pay", "Sms", "Message", "Refer")), None):
        raise UnknownRoute(f"TwiML's <{verb}> in a call is not modelled.")
    parties = (each for dial in root.iter("Dial") for each in dial.iter() if each.tag not in ("Conference", "Queue"))
    return [params.e164(party) or party for each in parties if (party := (each.text or "").strip())]

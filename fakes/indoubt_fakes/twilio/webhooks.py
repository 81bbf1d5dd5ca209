"""Status callbacks and incoming messages: signed forms with no event id."""

from dataclasses import replace
from urllib.parse import parse_qsl, urldefrag, urlencode

from indoubt.service import Event, Object, Request, sign_base64

RETRIES_S = (1.0,) * 5  # the most that a URL can ask for


def form(event: Event) -> Object:
    about = {"message": _about_message, "call": _about_call, "recording": _about_recording}
    fields = about[event.type.partition(".")[0]](event.object)
    return {name: value for name, value in fields.items() if value is not None}


def _about_call(call: Object) -> Object:
    return {
        "CallSid": call["sid"],
        "AccountSid": call["account_sid"],
        "CallStatus": "initiated" if call["status"] == "queued" else call["status"],
        **dict.fromkeys(("From", "Caller"), call["from"]),
        **dict.fromkeys(("To", "Called"), call["to"]),
        "Direction": call["direction"],
        "ApiVersion": call["api_version"],
        "Timestamp": call["date_updated"],
        "CallbackSource": "call-progress-events",
        "CallDuration": call["duration"],
        "AnsweredBy": call["answered_by"],
    }


def _about_recording(call: Object) -> Object:
    sid, account = f"RE{call['sid'][2:]}", call["account_sid"]
    return {
        "CallSid": call["sid"],
        "AccountSid": account,
        "RecordingSid": sid,
        "RecordingUrl": f"https://api.twilio.com/{call['api_version']}/Accounts/{account}/Recordings/{sid}",
        "RecordingStatus": "completed",
        "RecordingDuration": call["duration"],
    }


def _about_message(message: Object) -> Object:
    fields = {
        "MessageSid": message["sid"],
        "SmsSid": message["sid"],
        "SmsStatus": message["status"],
        "AccountSid": message["account_sid"],
        "MessagingServiceSid": message["messaging_service_sid"],
        "From": message["from"],
        "To": message["to"],
        "ApiVersion": message["api_version"],
    }
    if message["direction"] == "inbound":
        fields |= {"SmsMessageSid": message["sid"], "Body": message["body"]}
        fields |= {"NumMedia": message["num_media"], "NumSegments": message["num_segments"]}
    else:
        fields |= {"MessageStatus": message["status"], "ErrorCode": message["error_code"]}
    return fields


def signed(body: Object, url: str, token: str, method: str = "POST") -> Request:
    fields = {name: str(value) for name, value in body.items() if value is not None}
    request = Request.to("POST", url, {"Content-Type": "application/x-www-form-urlencoded"}, urlencode(fields).encode())
    if method == "GET":  # the fields are then signed as part of the URL
        query, fields = "&".join(filter(None, (request.query, urlencode(fields)))), {}
        request = replace(request, method=method, query=query, headers={}, body=b"")
    text = request.url + "".join(name + value for name, value in sorted(fields.items()))
    request.headers["x-twilio-signature"] = sign_base64(token, text.encode(), "sha1")
    return request


def is_retried(url: str, status: int | None, retries_so_far: int) -> bool:
    """By default Twilio retries only a failure to connect. The URL's fragment asks for more: `#rc=3&rp=5xx,rt`."""
    options = dict(parse_qsl(urldefrag(url).fragment))
    allowed = int(options["rc"]) if options.get("rc", "").isdecimal() else 1
    cause = "rt" if status is None else f"{status // 100}xx"  # a handler that died had taken the connection
    return retries_so_far < allowed and bool({cause, "all"} & set(options.get("rp", "ct").split(",")))

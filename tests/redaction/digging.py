"""All that a reader could get out of a recording, with its encodings undone."""

import base64
import contextlib
import html
import json
import quopri
import re
from urllib.parse import unquote_plus


def everything_in(text, depth=3):
    found = [text]
    plain = html.unescape(unquote_plus(re.sub(r"(\\+u[0-9a-f]{4})+", _unescaped, text)))
    found += [plain, quopri.decodestring(re.sub(r"\\r\\n|\\n", "\n", text).encode()).decode(errors="replace")]
    packed = re.sub(r"(?<=[\w+/]{60})(\\r)?\\n", "", text)
    for blob in re.findall(r"[\w+/-]{8,}", re.sub(r"\\[rn]", " ", packed), re.ASCII) if depth else ():
        with contextlib.suppress(ValueError):
            found.append(everything_in(base64.b64decode(blob + "==", b"-_").decode(), depth - 1))
    return "\n".join(found)


def _unescaped(found):
    return json.loads('"' + re.sub(r"\\+", r"\\", found[0]) + '"')

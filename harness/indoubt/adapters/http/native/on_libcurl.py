"""libcurl, through pycurl and curl_cffi.

A transfer is checked twice. Its URL is checked before it starts, so that the name is never looked up. Each socket is
checked as libcurl asks for it, which covers redirects, proxies and the options that send a name elsewhere.
"""

import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from indoubt.adapters.http import guard
from indoubt.core.http import DEFAULT_PORTS
from indoubt.core.private_names import require
from indoubt.runtime.patching import Patch, SetMethod, Wrap

# libcurl's own numbers, which both bindings use.
_URL, _EFFECTIVE_URL, _OPENSOCKETFUNCTION, _BAD_SOCKET = 10002, 0x100001, 20163, -1
_UNIX_SOCKET_OPTIONS = (10231, 10264)
_CURL_SOCKADDR = struct.Struct("iiiI")  # family, type, protocol and length; the address follows
# Kept on a handle, because libcurl cannot be asked for an option's value.
_GIVEN_URL, _ON_UNIX_SOCKET, _OWN_OPENER = "_indoubt_url", "_indoubt_on_unix_socket", "_indoubt_own_opener"


def _check_url(handle: Any, library: str, curl_error: type[Exception]) -> None:
    try:
        url = os.fsdecode(handle.getinfo(_EFFECTIVE_URL) or "")
    except curl_error:  # as for a URL with no scheme, which it would fetch all the same
        url = getattr(handle, _GIVEN_URL, "")
    if getattr(handle, _ON_UNIX_SOCKET, False) or url.startswith("file:"):
        return
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        host, port = parts.hostname or "", parts.port or DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        return  # if libcurl can read it after all, its socket is still checked
    guard.check_connection(host, port, library)
    if parts.scheme in DEFAULT_PORTS:
        guard.check_not_mounted(host, port or 0, library)
    guard.learn_addresses(host, port)


def _may_open(address: Any, library: str) -> bool:
    if isinstance(address, tuple):
        try:
            guard.check_connection(address[0], address[1], library)
        except guard.BlockedConnection:
            return False
    return True


def _noting_options(original: Callable[..., Any]) -> Callable[..., Any]:
    def setopt(handle: Any, option: int, value: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(handle, option, value, *args, **kwargs)
        if option == _URL and isinstance(value, str | bytes):
            setattr(handle, _GIVEN_URL, os.fsdecode(value))
        elif option in _UNIX_SOCKET_OPTIONS:
            setattr(handle, _ON_UNIX_SOCKET, bool(value))
        elif option == _OPENSOCKETFUNCTION:
            setattr(handle, _OWN_OPENER, value)
        return result

    return setopt


def _forgetting_options(original: Callable[..., Any]) -> Callable[..., Any]:
    def reset(handle: Any) -> Any:
        for name in (_GIVEN_URL, _ON_UNIX_SOCKET, _OWN_OPENER):
            with suppress(AttributeError):
                delattr(handle, name)
        return original(handle)

    return reset


def pycurl_patches(pycurl: Any) -> list[Patch]:
    curl = pycurl.Curl
    setopt, add = curl.setopt, pycurl.CurlMulti.add_handle

    def check(handle: Any) -> None:
        _check_url(handle, "pycurl", pycurl.error)
        own_opener = getattr(handle, _OWN_OPENER, None)

        def open_socket(purpose: int, to: Any) -> Any:
            if not _may_open(to.addr, "pycurl"):
                return _BAD_SOCKET
            return own_opener(purpose, to) if own_opener else _ClosingSocket(to.family, to.socktype, to.protocol)

        setopt(handle, _OPENSOCKETFUNCTION, open_socket)

    def checked(original: Callable[..., Any]) -> Callable[..., Any]:
        def perform(handle: Any) -> Any:
            check(handle)
            return original(handle)

        return perform

    def add_handle(multi: Any, handle: Any) -> Any:
        if isinstance(handle, curl):
            check(handle)
        return add(multi, handle)

    performs = {name: checked(getattr(curl, name)) for name in ("perform", "perform_rb", "perform_rs")}
    return [
        SetMethod(curl, setopt=_noting_options(setopt), reset=_forgetting_options(curl.reset), **performs),
        SetMethod(pycurl.CurlMulti, add_handle=add_handle),
    ]


class _ClosingSocket(socket.socket):
    """pycurl copies the descriptor and drops the object, which for a plain socket is a ResourceWarning."""

    def __del__(self) -> None:
        self.close()


def curl_cffi_patches(curl_cffi: Any) -> list[Patch]:
    # The one step that plain, streamed and async transfers all take as they start.
    require(curl_cffi, "Curl.perform._ensure_cacert", "AsyncCurl.add_handle._ensure_cacert")
    require(curl_cffi, "Curl._curl", "lib._curl_easy_setopt")
    ffi = curl_cffi.ffi

    def open_socket(data: Any, purpose: int, pointer: Any) -> int:
        family, kind, protocol, size = _CURL_SOCKADDR.unpack(ffi.buffer(pointer, _CURL_SOCKADDR.size))
        address = guard.internet_address(ffi.buffer(pointer + _CURL_SOCKADDR.size, size)[:], family)
        return socket.socket(family, kind, protocol).detach() if _may_open(address, "curl_cffi") else _BAD_SOCKET

    callback = ffi.callback("int(void *, int, char *)", open_socket, error=_BAD_SOCKET)

    def checked(original: Callable[..., Any]) -> Callable[..., Any]:
        def ensure_cacert(handle: Any) -> Any:
            if handle._curl is not None:
                _check_url(handle, "curl_cffi", curl_cffi.CurlError)
                curl_cffi.lib._curl_easy_setopt(handle._curl, _OPENSOCKETFUNCTION, callback)
            return original(handle)

        return ensure_cacert

    return [
        Wrap(curl_cffi.Curl, "_ensure_cacert", checked),
        Wrap(curl_cffi.Curl, "setopt", _noting_options),
        Wrap(curl_cffi.Curl, "reset", _forgetting_options),
    ]

"""What a request must pass before it is read: the password, and the limit on its size."""

import ipaddress
import secrets
from base64 import b64encode

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MEGABYTE = 2**20


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, auth: tuple[str, str] | None, most_megabytes: int) -> None:
        self._app = app
        self._expected = auth and b"Basic " + b64encode(":".join(auth).encode())
        self._most_bytes = most_megabytes * MEGABYTE
        self._too_large = (
            f"The request is over {most_megabytes} MB. Send fewer tasks, or raise --max-megabytes."
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(Headers(scope=scope))):
            return await refusal(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._most_bytes:
                raise HTTPException(413, self._too_large)
            return message

        return await self._app(scope, counted, send)

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        given = headers.get("authorization", "").encode("latin-1")
        if self._expected and not secrets.compare_digest(given, self._expected):
            detail = "This backend asks for a user and password, by basic authentication."
            return JSONResponse(
                {"detail": detail}, 401, {"WWW-Authenticate": 'Basic realm="cilner"'}
            )
        # Any web page can make its visitor's browser post to a loopback address.
        if "origin" in headers:
            return JSONResponse({"detail": "This backend answers servers, not web pages."}, 403)
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > self._most_bytes:
            return JSONResponse({"detail": self._too_large}, 413)
        return None

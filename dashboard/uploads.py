"""How much, and how often, anybody may upload."""

import math
import time

from limits import RateLimitItem, RateLimitItemPerHour, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mothwatch.storage.browse_access import is_loopback

MOST_MEGABYTES = 30
EACH_A_MINUTE = 20
# Streamlit keeps uploads in memory for as long as their page is open, so their bulk is limited too.
MEGABYTES_EACH_AN_HOUR, MEGABYTES_AN_HOUR = 1000, 3000
UPLOADS = "/_stcore/upload_file/"

_limiter = MovingWindowRateLimiter(MemoryStorage())


def seconds_to_wait(address: str | None) -> int:
    """Until the visitor at this network address may upload again."""
    waits = [0]
    for limit, whose, cost in _charges(address, MOST_MEGABYTES):
        if (window := _limiter.get_window_stats(limit, whose)).remaining < cost:
            waits.append(math.ceil(window.reset_time - time.time()))
    return max(waits)


def limited_uploads(app: ASGIApp) -> ASGIApp:
    """Refuses before the file is read. Counting by address means that reloading the page gains nothing."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] == "PUT" and scope["path"].startswith(UPLOADS):
            address = scope["client"][0] if scope.get("client") else None
            if wait := seconds_to_wait(address):
                refusal = PlainTextResponse("Too many uploads", 429, {"Retry-After": str(wait)})
                return await refusal(scope, receive, send)
            length = Headers(scope=scope).get("content-length", "")
            megabytes = (
                min(int(length) // 2**20 + 1, MOST_MEGABYTES) if length.isdecimal() else MOST_MEGABYTES
            )
            for limit, whose, cost in _charges(address, megabytes):
                _limiter.hit(limit, whose, cost=cost)
        await app(scope, receive, send)

    return checked


def _charges(address: str | None, megabytes: int) -> list[tuple[RateLimitItem, str, int]]:
    # Streamlit tells a page no address for a visitor on this machine.
    visitor = "here" if address is None or is_loopback(address) else address
    return [
        (RateLimitItemPerMinute(EACH_A_MINUTE), visitor, 1),
        (RateLimitItemPerHour(MEGABYTES_EACH_AN_HOUR), visitor, megabytes),
        (RateLimitItemPerHour(MEGABYTES_AN_HOUR), "all", megabytes),
    ]

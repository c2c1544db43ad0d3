"""How much, and how often, anybody may upload."""

import math
import time

from limits import RateLimitItemPerHour, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mothwatch.storage.browse_access import is_loopback

MOST_MEGABYTES = 30
EACH_A_MINUTE, EACH_AN_HOUR, ALL_AN_HOUR = 20, 300, 3000
UPLOADS = "/_stcore/upload_file/"

_limiter = MovingWindowRateLimiter(MemoryStorage())


def seconds_to_wait(address: str | None) -> int:
    """Until the visitor at this network address may upload again."""
    windows = (_limiter.get_window_stats(*limit) for limit in _limits(address))
    return max((math.ceil(one.reset_time - time.time()) for one in windows if not one.remaining), default=0)


def limited_uploads(app: ASGIApp) -> ASGIApp:
    """Refuses before the file is read. Counting by address means that reloading the page gains nothing."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] == "PUT" and scope["path"].startswith(UPLOADS):
            address = scope["client"][0] if scope.get("client") else None
            if wait := seconds_to_wait(address):
                refusal = PlainTextResponse("Too many uploads", 429, {"Retry-After": str(wait)})
                return await refusal(scope, receive, send)
            for limit in _limits(address):
                _limiter.hit(*limit)
        await app(scope, receive, send)

    return checked


def _limits(address: str | None) -> list[tuple[RateLimitItemPerMinute | RateLimitItemPerHour, str]]:
    # Streamlit tells a page no address for a visitor on this machine.
    visitor = "here" if address is None or is_loopback(address) else address
    return [
        (RateLimitItemPerMinute(EACH_A_MINUTE), visitor),
        (RateLimitItemPerHour(EACH_AN_HOUR), visitor),
        (RateLimitItemPerHour(ALL_AN_HOUR), "all"),
    ]

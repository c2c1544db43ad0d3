"""Who may upload, how much, and how often."""

import math
import time
from dataclasses import dataclass
from weakref import WeakValueDictionary

import streamlit as st
from limits import RateLimitItem, RateLimitItemPerHour, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.runtime.scriptrunner import get_script_run_ctx

MOST_MEGABYTES = 30
EACH_A_MINUTE = 20
# Streamlit keeps uploads in memory for as long as their page is open, so their bulk is limited too.
MEGABYTES_EACH_AN_HOUR, MEGABYTES_AN_HOUR = 1000, 3000
UPLOADS = "/_stcore/upload_file/"

_limiter = MovingWindowRateLimiter(MemoryStorage())


@dataclass(frozen=True)
class Allowance:
    """It goes by network address, so that reloading the page gains nothing."""

    address: str
    group: str
    """Reviewers and the public are counted apart, so that strangers cannot use up the reviewers' share."""

    def seconds_to_wait(self) -> int:
        waits = [0]
        for limit, whose, cost in self._charges(MOST_MEGABYTES):
            if (window := _limiter.get_window_stats(limit, self.group, whose)).remaining < cost:
                waits.append(math.ceil(window.reset_time - time.time()))
        return max(waits)

    def charge(self, megabytes: int) -> None:
        for limit, whose, cost in self._charges(megabytes):
            _limiter.hit(limit, self.group, whose, cost=cost)

    def _charges(self, megabytes: int) -> list[tuple[RateLimitItem, str, int]]:
        return [
            (RateLimitItemPerMinute(EACH_A_MINUTE), self.address, 1),
            (RateLimitItemPerHour(MEGABYTES_EACH_AN_HOUR), self.address, megabytes),
            (RateLimitItemPerHour(MEGABYTES_AN_HOUR), "all", megabytes),
        ]


_admitted = WeakValueDictionary[str, Allowance]()
"""By Streamlit's session, which holds the allowance and takes it along when it ends."""


def admit(is_reviewer: bool) -> Allowance:
    """Lets this browser tab upload. Only a page that has checked who is looking may call it."""
    # Streamlit tells no address for a visitor on this machine.
    allowance = Allowance(st.context.ip_address or "here", "reviewers" if is_reviewer else "public")
    if context := get_script_run_ctx():
        _admitted[context.session_id] = st.session_state["upload-allowance"] = allowance
    return allowance


def limited_uploads(app: ASGIApp) -> ASGIApp:
    """Refuses before the file is read."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        is_upload = scope["type"] == "http" and scope["method"] == "PUT" and scope["path"].startswith(UPLOADS)
        refusal = _charge_or_refuse(scope) if is_upload else None
        await (refusal or app)(scope, receive, send)

    return checked


def _charge_or_refuse(scope: Scope) -> Response | None:
    session = scope["path"].removeprefix(UPLOADS).partition("/")[0]
    if (allowance := _admitted.get(session)) is None:
        return PlainTextResponse("Uploads are taken on the Identify page only", 403)
    if wait := allowance.seconds_to_wait():
        return PlainTextResponse("Too many uploads", 429, {"Retry-After": str(wait)})
    length = Headers(scope=scope).get("content-length", "")
    allowance.charge(min(int(length) // 2**20 + 1, MOST_MEGABYTES) if length.isdecimal() else MOST_MEGABYTES)
    return None

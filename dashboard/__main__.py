"""The dashboard's server: `python -m mothwatch.dashboard ADDRESS PORT`."""

import sys
from contextlib import suppress
from threading import Thread

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from mothwatch.dashboard import palette
from mothwatch.dashboard.results import read_ahead
from mothwatch.dashboard.shell import draw_page

# Checking the name keeps out web pages whose own name has been pointed at this machine.
HOSTS = ["localhost", "127.0.0.1"]
OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "logger.enableRich": False,
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "server.baseUrlPath": "",
    "server.fileWatcherType": "none",
    "server.headless": True,
    "theme.base": "light",
    "theme.backgroundColor": palette.PAPER,
    "theme.baseRadius": "8px",
    "theme.borderColor": palette.RULE,
    "theme.primaryColor": palette.BLUE,
    "theme.secondaryBackgroundColor": "#ffffff",
    "theme.showWidgetBorder": True,
    "theme.textColor": palette.INK,
}


def own_pages_only(app: ASGIApp) -> ASGIApp:
    """Streamlit would let in any page of this machine, and ask an outside service about other origins."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            socket = WebSocket(scope, receive, send)
            origin = socket.headers.get("origin")
            if origin is not None and origin.partition("://")[2] != socket.headers.get("host"):
                return await socket.close()
        await app(scope, receive, send)

    return checked


if __name__ == "__main__":
    address, port = sys.argv[1:]
    guards = [Middleware(TrustedHostMiddleware, allowed_hosts=HOSTS), Middleware(own_pages_only)]
    Thread(target=read_ahead, daemon=True).start()
    with suppress(KeyboardInterrupt):
        st.App(draw_page, middleware=guards).run(
            config={**OPTIONS, "server.address": address, "server.port": int(port)}
        )

"""The dashboard's server: `python -m mothwatch.dashboard PORT`."""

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
from mothwatch.dashboard.uploads import MOST_MEGABYTES, limited_uploads
from mothwatch.storage.browse_access import Access, is_loopback, read_access, read_sign_in

OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "logger.enableRich": False,
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    # A full collection after every page took a third of the time of a verdict. Python's own still runs.
    "runner.postScriptGC": False,
    # Streamlit also reads settings from the working folder, and these must not be changed from there.
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MOST_MEGABYTES,
    "server.trustedUserHeaders": "{}",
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


def own_names(access: Access) -> list[str]:
    """Checking the name keeps out web pages whose own name has been pointed at this machine."""
    if not access.is_open_to_all:
        return ["*"]
    own = [access.address] if is_loopback(access.address) else []
    return ["localhost", "127.0.0.1", "[::1]", *own]


if __name__ == "__main__":
    access, port = read_access(), int(sys.argv[1])
    guards = [
        Middleware(TrustedHostMiddleware, allowed_hosts=own_names(access)),
        Middleware(own_pages_only),
        Middleware(limited_uploads),
    ]
    secrets = {"auth": read_sign_in(access.sign_in).auth.model_dump(mode="json")} if access.sign_in else None
    Thread(target=read_ahead, daemon=True).start()
    with suppress(KeyboardInterrupt):
        st.App(draw_page, secrets=secrets, middleware=guards).run(
            config={**OPTIONS, "server.address": access.address, "server.port": port}
        )

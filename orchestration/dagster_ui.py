"""Dagster's UI, closed to other web pages: `python -m mothwatch.orchestration.dagster_ui ADDRESS PORT`."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import dagster as dg
import uvicorn
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import ModuleTarget
from dagster_webserver.app import create_app_from_workspace_process_context
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mothwatch.orchestration.daemon_instance import DEFINITIONS, daemon_reference
from mothwatch.orchestration.partitions import calendar_start
from mothwatch.orchestration.settings import Settings
from mothwatch.storage.home import open_home


def same_origin_only(app: ASGIApp) -> ASGIApp:
    """Dagster has no login, so any page open in the operator's browser could launch and delete runs."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        foreign = "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
        await (PlainTextResponse("Another site's request", 403) if foreign else app)(scope, receive, send)

    return TrustedHostMiddleware(checked, allowed_hosts=["localhost", "127.0.0.1"])


def follow_calendar(workspace: WorkspaceProcessContext) -> None:
    """The partitions start at the home's first night, which moves as older years are processed."""
    settings = Settings()
    shown = calendar_start(settings.first_night)
    while True:
        time.sleep(settings.poll_seconds)
        if (first := calendar_start(settings.first_night)) != shown:
            shown = first
            workspace.reload_workspace()


if __name__ == "__main__":
    address, port = sys.argv[1:]
    target = ModuleTarget(DEFINITIONS, attribute=None, working_directory=str(Path.cwd()), location_name=None)
    with (
        suppress(KeyboardInterrupt),
        dg.DagsterInstance.from_ref(daemon_reference(open_home())) as instance,
        WorkspaceProcessContext(instance, target, code_server_log_level="WARNING") as workspace,
    ):
        Thread(target=follow_calendar, args=[workspace], daemon=True).start()
        app = same_origin_only(create_app_from_workspace_process_context(workspace))
        uvicorn.run(app, host=address, port=int(port), log_level="warning", lifespan="off")

"""Who is looking at a page, and what they may do."""

import getpass
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote

import streamlit as st

from mothwatch.storage.browse_access import Access, read_access, read_sign_in

NAME = "mothwatch-reviewer"
"""The cookie, and the entry in the session, with the name that somebody has given without signing in."""
LONGEST_NAME = 80


@dataclass(frozen=True)
class Viewer:
    reviewer: str | None
    """The name that their verdicts carry. None for those who may change nothing."""
    may_look: bool = True
    may_sign_in: bool = False
    account: str | None = None
    """What they are signed in as, whether listed or not."""
    account_id: str | None = None


def current_viewer() -> Viewer:
    access = _access()
    if access.is_open_to_all:
        return Viewer(_given_name())
    if not (access.sign_in and st.user.get("is_logged_in")):
        return Viewer(None, access.public, may_sign_in=bool(access.sign_in))
    # The list is read each time, so that taking somebody off it needs no restart.
    reviewer = read_sign_in(access.sign_in).reviewer(st.user.to_dict())
    account_id = str(st.user.get("sub"))
    account = str(st.user.get("email") or account_id)
    return Viewer(reviewer, bool(reviewer or access.public), account=account, account_id=account_id)


@cache
def _access() -> Access:
    return read_access()


def _given_name() -> str:
    if given := st.session_state.get(NAME) or unquote(st.context.cookies.get(NAME, "")).strip():
        return given[:LONGEST_NAME]
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "somebody at this machine"

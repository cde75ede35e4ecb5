"""Streamlit takes uploads from any open page, signed in or not. On a team's server only members may."""

from collections.abc import Mapping
from typing import Any

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from dashboard.team import current_team

_claims_by_session: dict[str, Mapping[str, Any]] = {}


def admit(session_id: str, claims: Mapping[str, Any]) -> None:
    _claims_by_session[session_id] = claims


class UploadGuard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _, is_upload, rest = scope.get("path", "").partition("/upload_file/")
        team = current_team() if is_upload else None
        if team and not team.member(_claims_by_session.get(rest.partition("/")[0], {})):
            await PlainTextResponse("Sign in to upload.", 403)(scope, receive, send)
        else:
            await self.app(scope, receive, send)

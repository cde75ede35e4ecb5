"""Who gets into a server that has no sign-in. Every socket here is the test's own, on loopback."""

import os
import socket

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from dashboard.serving import application, connections, owner_guard, server
from dashboard.serving.connections import can_tell_users_apart, is_own_connection
from dashboard.serving.owner_guard import OwnerGuard, Secrets

needs_linux = pytest.mark.skipif(not can_tell_users_apart(), reason="Only Linux lists the users of sockets")


@pytest.fixture
def connection():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address) as client, listener.accept()[0]:
            yield client, client.getsockname(), address


@needs_linux
def test_a_connection_is_known_by_its_user(connection, monkeypatch):
    _, client, address = connection
    assert is_own_connection(client, address)

    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert not is_own_connection(client, address)


@needs_linux
def test_a_closed_connection_is_not_taken_for_roots(connection, monkeypatch):
    end, client, address = connection
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    end.close()

    assert not is_own_connection(client, address)


def test_nobody_is_the_owner_where_the_system_cannot_tell(connection, monkeypatch, tmp_path):
    monkeypatch.setattr(connections, "_TABLES", (tmp_path / "absent",))

    assert not is_own_connection(*connection[1:])


@pytest.fixture
def links():
    return Secrets()


@pytest.fixture
def browser_of(links, monkeypatch):
    async def greet(websocket):
        await websocket.accept()
        await websocket.send_text("cases")

    routes = [WebSocketRoute("/stream", greet), Route("/{path:path}", lambda _: PlainTextResponse("cases"))]
    app = Starlette(routes=routes, middleware=[Middleware(OwnerGuard, links)])
    monkeypatch.setattr(owner_guard, "is_own_connection", lambda client, _: client[0] == "owner")
    return lambda user: TestClient(app, client=(user, 1))


def test_the_owner_gets_in_at_the_plain_address_and_is_given_no_cookie(browser_of, links):
    owner = browser_of("owner")

    assert owner.get("/cases").text == owner.get(f"/?secret={links.lasting}").text == "cases"
    assert not owner.cookies


@pytest.mark.parametrize("path", ["/", "/media/report.csv", "/?secret=", "/?secret=wrong", "/?secret=é"])
def test_another_user_gets_no_page_download_or_websocket(browser_of, path):
    other = browser_of("other")

    assert other.get(path).status_code == 403
    with pytest.raises(WebSocketDisconnect), other.websocket_connect("/stream"):
        pass


def test_the_link_lets_a_browser_in_and_leaves_the_address_bar(browser_of, links):
    other = browser_of("other")

    answer = other.get(f"/cases?case=2&secret={links.lasting}")

    assert (answer.text, answer.url.raw_path) == ("cases", b"/cases?case=2")
    with other.websocket_connect("/stream") as websocket:
        assert websocket.receive_text() == "cases"


@pytest.mark.parametrize("first", ["owner", "other"])
def test_the_link_that_a_command_line_showed_works_once(browser_of, links, first):
    link = f"/?secret={links.single_use}"

    assert browser_of(first).get(link).text == "cases"
    assert browser_of("other").get(link).status_code == 403


@pytest.mark.parametrize("can_tell", [True, False])
def test_the_launcher_prints_the_link_and_trusts_no_forwarded_address(monkeypatch, capsys, can_tell):
    started = []
    monkeypatch.setattr(server, "can_tell_users_apart", lambda: can_tell)
    monkeypatch.setattr(application, "_configure", lambda *_: None)
    monkeypatch.setattr(application.st, "App", lambda *_, middleware, **__: middleware)
    monkeypatch.setattr(server, "_listen", lambda *_: socket.socket())
    monkeypatch.setattr(application.uvicorn.Server, "run", lambda self, sockets: started.append(self.config))

    server.serve("127.0.0.1", 0, browser=False)

    (config,) = started
    lines = capsys.readouterr().out.splitlines()
    assert f"/?secret={config.app[-1].args[0].lasting}" in lines[-1]
    assert ("secret" in lines[0]) != can_tell
    assert not config.proxy_headers

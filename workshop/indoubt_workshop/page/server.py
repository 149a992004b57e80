"""Serves the page on loopback, to the browser that was given its address and to nobody else."""

import asyncio
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

import indoubt
from indoubt_workshop.course.classroom import Classroom
from indoubt_workshop.course.lesson import Lesson
from indoubt_workshop.page.view import render

_STATIC = Path(__file__).parent / "static"
_LARGEST_COMMAND = 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Site:
    def __init__(self, room: Classroom, port: int) -> None:
        self._room = room
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._token = secrets.token_urlsafe(24)
        self._revision = 0
        self._turn = asyncio.Lock()
        self._files = {
            "/": ((_STATIC / "index.html").read_text(), "text/html"),
            "/page.js": ((_STATIC / "page.js").read_text(), "text/javascript"),
            "/page.css": (indoubt.diagram_styles() + (_STATIC / "page.css").read_text(), "text/css"),
            "/icon.svg": ((_STATIC / "icon.svg").read_text(), "image/svg+xml"),
        }
        # A fragment is sent to no server, and survives a reload.
        self.address = f"http://{self._hosts[0]}/#{self._token}"

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard], client_max_size=_LARGEST_COMMAND)
        app.add_routes([web.get(path, self._file) for path in self._files])
        app.add_routes([web.get("/room", self._show), web.post("/room", self._command)])
        app.on_response_prepare.append(self._add_headers)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host")
        if host not in self._hosts:  # a name that someone else has pointed at this machine
            raise web.HTTPForbidden(text="The workshop answers only at the address that it printed.")
        own = f"http://{host}"
        if request.headers.get("Origin", own if request.method == "GET" else None) != own:
            raise web.HTTPForbidden(text="The workshop takes commands only from its own page.")
        token = request.headers.get("X-Token", "").encode(errors="replace")
        if request.path not in self._files and not secrets.compare_digest(token, self._token.encode()):
            raise web.HTTPForbidden(text="Open the whole address that indoubt workshop printed, with the part after #.")
        return await handler(request)

    async def _add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    async def _file(self, request: web.Request) -> web.Response:
        text, content_type = self._files[request.path]
        return web.Response(text=text, content_type=content_type)

    async def _show(self, _: web.Request) -> web.Response:
        async with self._turn:
            return self._view()

    async def _command(self, request: web.Request) -> web.Response:
        """A command names the revision that its sender saw, so one from a stale tab or a second click does nothing."""
        command = (await request.read()).decode(errors="replace")
        async with self._turn:
            if request.headers.get("X-Revision") != str(self._revision):
                return self._view(obeyed=False)
            if command not in self._room.commands():
                raise web.HTTPBadRequest(text="That cannot be done now.")
            self._revision += 1
            await self._room.obey(command)
            return self._view()

    def _view(self, *, obeyed: bool = True) -> web.Response:
        return web.json_response({"revision": self._revision, "obeyed": obeyed, "html": render(self._room)})


def serve(lessons: Mapping[str, Lesson], first: Lesson, port: int, *, opens_browser: bool) -> None:
    """Until SIGINT or SIGTERM."""
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise indoubt.ConfigError(f"--port: cannot listen on {port}: {error.strerror}") from None
    with listening, indoubt.scratch_folder() as scratch:
        asyncio.run(_serve(Classroom(lessons, scratch), first, listening, opens_browser))


async def _serve(room: Classroom, first: Lesson, listening: socket.socket, opens_browser: bool) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(room.close)
        await room.open(first)  # the slow imports happen here, and not after a click
        site = Site(room, listening.getsockname()[1])
        runner = web.AppRunner(site.application(), access_log=None, shutdown_timeout=2)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listening).start()
        print(f"The workshop is at {site.address}\nCtrl-C ends it.", flush=True)
        if opens_browser:  # a text browser would block
            threading.Thread(target=webbrowser.open, args=[site.address], daemon=True).start()
        await stop.wait()

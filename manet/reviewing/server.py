"""The page's server. The videos are private, so it answers one browser on this machine alone.

Every address begins with a secret token, and names a recording by its number and never by a path.
"""

import secrets
import socket
from collections.abc import Callable
from threading import Thread
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from manet.errors import ManetError
from manet.reviewing.coding_file import Decision, Edit
from manet.reviewing.session import Session
from manet.visualization.report import page_with

LOOPBACK = "127.0.0.1"
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def application(session: Session, token: str) -> Starlette:
    def video(number: int, is_copy: bool = False) -> Response:
        shelved = session.shelf[number]
        path = shelved.files.video and (
            shelved.copy_path(session.folder) if is_copy else shelved.files.video
        )
        if not (path and path.is_file()):
            raise HTTPException(404)
        return FileResponse(path)

    def picture(number: int, person: int) -> Response:
        return Response(
            session.shelf[number].picture(person, session.options), media_type="image/jpeg"
        )

    def edit(number: int, body: Any) -> Any:
        return session.edit(number, Edit(*([*map(_decision, body[key])] for key in Edit._fields)))

    def rename(number: int, body: Any) -> None:
        session.rename(number, {int(i): " ".join(str(name).split()) for i, name in body.items()})

    def route(method: str, path: str, answer: Callable[..., Any]) -> Route:
        async def endpoint(request: Request) -> Response:
            given = dict(request.path_params)
            if not secrets.compare_digest(given.pop("token").encode(), token.encode()):
                raise HTTPException(404)
            try:
                given |= {"body": await request.json()} if method == "POST" else {}
                found = await run_in_threadpool(answer, **given)
            except (ManetError, OSError) as error:
                found = JSONResponse({"error": str(error)}, 409)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                found = JSONResponse({"error": f"The request is not understood: {error!r}"}, 400)
            response = found if isinstance(found, Response) else JSONResponse(found)
            response.headers.update(HEADERS)
            return response

        return Route(f"/{{token}}/{path}", endpoint, methods=[method])

    routes = [
        route("GET", "", lambda: HTMLResponse(page_with({"editable": True}))),
        route("GET", "status", session.status),
        route("GET", "state", session.state),
        route("GET", "detail/{number:int}", session.detail),
        route("GET", "detail/{number:int}/measures", session.measures),
        route("GET", "video/{number:int}", video),
        route("GET", "copy/{number:int}", lambda number: video(number, is_copy=True)),
        route("GET", "picture/{number:int}/{person:int}", picture),
        route("POST", "copy/{number:int}", lambda number, body: session.make_copy(number)),
        route("POST", "edit/{number:int}", edit),
        route("POST", "names/{number:int}", rename),
        route("POST", "teach", lambda body: session.teach()),
    ]
    # Another site's name could be made to lead here, and would then count as the page's own.
    hosts = Middleware(TrustedHostMiddleware, [LOOPBACK, "localhost"], www_redirect=False)
    return Starlette(routes=routes, middleware=[hosts])


def _decision(cells: list[Any]) -> Decision:
    recording, person, label, start, end, part, rejected = cells
    times = round(float(start), 3), round(float(end), 3)
    return Decision(
        str(recording), str(person), str(label).strip(), *times, str(part), bool(rejected)
    )


def serve(session: Session, port: int, on_ready: Callable[[str], object]) -> None:
    """Until Ctrl+C. `on_ready` is given the page's address."""
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise ManetError(f"Port {port} cannot be used: {error}. Choose another --port.") from error
    config = uvicorn.Config(
        application(session, token),
        log_level="warning",
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )
    with listener:
        on_ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/")
        # In a thread of its own, since a notebook's has an event loop already.
        thread = Thread(
            target=(server := uvicorn.Server(config)).run, args=([listener],), daemon=True
        )
        thread.start()
        try:
            while thread.is_alive():
                thread.join(0.5)  # On Windows, a wait without an end hears no Ctrl+C.
        finally:
            server.should_exit = True
            session.close()

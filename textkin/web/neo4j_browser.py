"""Serves Neo4j Browser's files from its jar.

The Browser runs in the web browser and speaks Bolt over a WebSocket, to the port that the managed
server has anyway. So Neo4j needs no restart, and its HTTP connector stays off.
"""

import mimetypes
from pathlib import Path
from urllib.parse import urlencode
from zipfile import ZipFile

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from textkin.web.guard import Guard
from textkin_schema.records.server import Credentials


def start_page(login: Credentials) -> str:
    """Return a link with the address and the user filled in. A password belongs in no URL."""
    return "browser/?" + urlencode({"connectURL": login.uri.replace("//", f"//{login.user}@")})


def browser_app(jar: Path, login: Credentials) -> Starlette:
    # The Browser may reach only its files and the store, so its analytics and its news are cut off.
    policy = (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'; "
        f"connect-src 'self' {login.uri.replace('bolt', 'ws', 1)}"
    )

    def discovery(request: Request) -> Response:
        return JSONResponse({"bolt_direct": login.uri})

    def file(request: Request) -> Response:
        name = request.path_params["name"] or "index.html"
        try:
            with ZipFile(jar) as files:
                content = files.read(f"browser/{name}")
        except KeyError:
            return Response(status_code=404)
        kind = "text/javascript" if name.endswith(".js") else mimetypes.guess_type(name)[0]
        return Response(content, media_type=kind, headers={"Content-Security-Policy": policy})

    routes = [Route("/", discovery), Route("/browser/{name:path}", file)]
    return Starlette(routes=routes, middleware=[Middleware(Guard)])

"""What surrounds the other pages: styles, signing in, and the reference of the API."""

import re
from importlib.resources import files

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from brierly.errors import InputError
from brierly.present.report import stylesheet
from brierly.web.answers import link, page, see
from brierly.web.asking import VERBS
from brierly.web.forms import Field, Form, Values
from brierly.web.pages.forecaster import NAME_COOKIE
from brierly.web.roles import KINDS
from brierly.web.sessions import COOKIE, is_same, new_session
from brierly.web.site import HELD_COOKIE, HELD_MARK, Here, Posted, Site, Typed, posted

router = APIRouter()
_TOKEN = Field("token", "Token", "Whoever started the server has it.", "secret")
_ASSETS = files("brierly.web") / "templates"


@router.get("/style.css")
def style() -> Response:
    own = "".join((_ASSETS / name).read_text("utf-8") for name in ("style.css", "journal.css"))
    hidden = (
        f":has([name={name}][value={one}]:checked) .not-{one}"
        for name, each in (("kind", KINDS), ("verb", VERBS))
        for one in each
    )
    hiding = ",\n".join(f".roles{selector}" for selector in hidden) + " { display: none; }\n"
    return Response(str(stylesheet()) + own + hiding, media_type="text/css")


@router.get("/icon.svg")
def icon() -> Response:
    return Response((_ASSETS / "icon.svg").read_bytes(), media_type="image/svg+xml")


@router.get("/sign-in")
def sign_in_page(
    request: Request, site: Here, form: Typed, next: str = "", held: str = ""
) -> Response:
    if not site.settings.token:
        return see("/")
    is_held = _held(request, site, held) is not None
    return page("sign_in", form=form.add(_TOKEN), next=next, held=held, is_held=is_held)


@router.post("/sign-in")
async def sign_in(request: Request, site: Here, next: str = "") -> Response:
    token, values = site.settings.token or "", (await posted(request)).values
    if not is_same(values.get("token", "").strip(), token):
        wrong = InputError("That is not this server's token. Copy it again.", option="token")
        form = Form(Values()).add(_TOKEN).refuse(wrong)
        return site.refused(form, "/sign-in", next=next, held=values.get("held"))
    if held := _held(request, site, values.get("held", "")):
        answer: Response = RedirectResponse(link(held.to), 307)
    else:
        answer = see(next if re.fullmatch(r"(/[\w-]+)+(\?.*)?", next) else "/")
    # With no path, the cookie holds for this page's folder, which is a proxy's prefix.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https")
    session = new_session(token)
    answer.set_cookie(COOKIE, session, path=None, httponly=True, samesite="strict", secure=secure)
    return answer


def _held(request: Request, site: Site, mark: str) -> Posted | None:
    key = request.cookies.get(HELD_COOKIE, "")
    return site.held.get(key) if key[:HELD_MARK] == mark else None


@router.post("/sign-out")
def sign_out() -> Response:
    answer = see("/sign-in")
    answer.set_cookie(COOKIE, "", max_age=0, path=None)
    answer.delete_cookie(HELD_COOKIE)
    answer.set_cookie(NAME_COOKIE, "", max_age=0, path=None)
    # Or Back would still show the pages with forms.
    answer.headers["Clear-Site-Data"] = '"cache"'
    return answer


@router.get("/api/docs")
def reference(request: Request) -> Response:
    prefix = request.headers.get("x-forwarded-prefix", "").strip("/")
    address = f"{request.base_url}{prefix}".rstrip("/")
    return page("reference", api=request.app.openapi(), address=address)

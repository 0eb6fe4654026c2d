"""What surrounds the other pages: styles, signing in, and the reference of the API."""

from importlib.resources import files

from fastapi import APIRouter, Request, Response

from brierly.present.report import stylesheet
from brierly.web.answers import page, see
from brierly.web.asking import FieldError
from brierly.web.forms import Field, Form
from brierly.web.guard import COOKIE, is_same
from brierly.web.site import Here, Sent, Values

router = APIRouter()
_TOKEN = Field("token", "Token", "Whoever started the server has it.", "secret")
_ASSETS = files("brierly.web") / "templates"


@router.get("/style.css")
def style() -> Response:
    own = (_ASSETS / "style.css").read_text(encoding="utf-8")
    return Response(str(stylesheet()) + own, media_type="text/css")


@router.get("/icon.svg")
def icon() -> Response:
    return Response((_ASSETS / "icon.svg").read_bytes(), media_type="image/svg+xml")


@router.get("/sign-in")
def sign_in_page(site: Here) -> Response:
    return page("sign_in", form=Form(Values()).add(_TOKEN)) if site.settings.token else see("/")


@router.post("/sign-in")
def sign_in(request: Request, site: Here, sent: Sent) -> Response:
    token = site.settings.token
    if token and not is_same(sent.values.get("token", "").strip(), token):
        wrong = FieldError("token", "That is not this server's token. Copy it again.")
        return page("sign_in", 401, form=Form(Values()).add(_TOKEN).refuse(wrong))
    answer, secure = see("/"), request.url.scheme == "https"
    answer.set_cookie(COOKIE, site.session, httponly=True, samesite="strict", secure=secure)
    return answer


@router.get("/api/docs")
def reference(request: Request) -> Response:
    return page("reference", api=request.app.openapi(), address=str(request.base_url))

"""What a page shows of a login: its form, its complaint, or a way to log out."""

import re
from collections.abc import Collection, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract.text import tidy
from silkline.rules import actions

_PASSWORD = "input[type=password i]"
_LOG_IN = re.compile(r"(?i)(log|sign)[ _-]?[io]n|anmelden|connexion|iniciar sesión|войти")
_TYPED_IN = ("text", "email", "tel", "password")
_COMPLAINT = "[role=alert], [class*=error i], [class*=danger i], [id*=error i]"


def form_with(tree: LexborHTMLParser, names: Collection[str]) -> LexborNode | None:
    """The form that has most of some fields. One for a new password has two, and is passed over."""

    def fit(form: LexborNode) -> tuple[int, bool, int]:
        fields = typed_fields(form)
        return len({*names} & _names(form)), len(form.css(_PASSWORD)) == 1, -len(fields)

    best = max(tree.css("form"), key=fit, default=None)
    return best if best and any(fit(best)[:2]) else None


def _names(form: LexborNode) -> set[str | None]:
    return {node.attributes.get("name") for node in form.css("[name]")}


def mismatch(form: LexborNode, names: Collection[str]) -> str | None:
    """A field that was given and is not in the form, if one that is there would be left empty."""
    is_incomplete = any(name not in names for name in typed_fields(form))
    return next((name for name in names if is_incomplete and name not in _names(form)), None)


def typed_fields(form: LexborNode) -> list[str]:
    fields = (node.attributes for node in form.css("input[name]"))
    return [f["name"] or "" for f in fields if (f.get("type") or "text").lower() in _TYPED_IN]


def asks_to_log_in(tree: LexborHTMLParser, names: Collection[str]) -> bool:
    """An admin's form for a new user may have the same fields, but its page offers to log out."""
    if not (tree.css_first(_PASSWORD) and (form := form_with(tree, names))):
        return False
    typed = {*typed_fields(form)}
    has_one_password = len(form.css(_PASSWORD)) == 1
    is_alike = len(typed & {*names}) >= min(len(names), 2) and len(typed - {*names}) <= 1
    return has_one_password and is_alike and not offers_to_log_out(tree)


def offers_to_log_out(tree: LexborHTMLParser) -> bool:
    return any(map(actions.says_log_out, _controls(tree)))


def offers_to_log_in(tree: LexborHTMLParser) -> bool:
    return bool(tree.css_first(_PASSWORD)) or any(map(_LOG_IN.fullmatch, _controls(tree)))


def _controls(tree: LexborHTMLParser) -> Iterator[str]:
    """What each link or button shows, and the last part of its path."""
    for node in tree.css("a, button, form[action], input[type=submit i]"):
        attributes = node.attributes
        target = (attributes.get("href") or attributes.get("action") or "").partition("?")[0]
        yield (attributes.get("value") or ("" if node.tag == "form" else node.text()))[:100].strip()
        yield target.rstrip("/").rpartition("/")[2]


def asks_for_a_code(tree: LexborHTMLParser) -> bool:
    return tree.css_first("input[autocomplete=one-time-code i]") is not None


def complaint(tree: LexborHTMLParser) -> str:
    """The first short message that is marked as an error."""
    texts = (tidy(node.text()) for node in tree.css(_COMPLAINT)[:20])
    return next((text for text in texts if 0 < len(text) <= 300), "")

"""What a browser sends when a form is submitted, by the HTML standard."""

import re
from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.errors import UsageError
from silkline.extract.allowance import Allowance
from silkline.options import values
from silkline.rules import urls

Form: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]
Fields = list[tuple[str, str]]
_CAN_BE_DISABLED = {"button", "fieldset", "input", "optgroup", "option", "select", "textarea"}


class Submission(NamedTuple):
    """The request that a form makes."""

    url: str
    method: str
    content_type: str | None = None
    body: bytes | None = None


def submit(
    tree: LexborHTMLParser,
    selector: str,
    data: Mapping[str, Any],
    click: str | None,
    *,
    url: str,
    base: str,
    encoding: str,
) -> Submission:
    form = _find_form(tree, selector, url)
    controls = _with_one_radio_checked(_controls(tree, form))
    button = _button(controls, click)
    take = Allowance(tree, "form").take  # a select's name goes with each chosen option
    found = (field for control in controls for field in _fields(control, button))
    fields = _filled([(take(name), take(value)) for name, value in found], data)

    def setting(name: str) -> str:
        own = button and button.attributes.get(f"form{name}")
        return (own or form.attributes.get(name) or "").strip()

    action = urls.resolve(setting("action"), base) if setting("action") else url
    encoding = charset_of(form, encoding)
    if setting("method").lower() != "post":
        return Submission(f"{action.partition('?')[0]}?{encode_form(fields, encoding)}", "GET")
    if setting("enctype").lower() == "multipart/form-data":
        return Submission(action, "POST", *_multipart(fields, encoding))
    body = encode_form(fields, encoding).encode()
    return Submission(action, "POST", "application/x-www-form-urlencoded", body)


def charset_of(form: LexborNode, encoding: str) -> str:
    """What a form on a page in that encoding is sent in."""
    accepted = (form.attributes.get("accept-charset") or "").lower()
    return "utf-8" if encoding.startswith("utf-16") or "utf-8" in accepted else encoding


def _find_form(tree: LexborHTMLParser, selector: str, url: str) -> LexborNode:
    found = tree.css_first(selector)
    form = found and (_enclosing(found, "form") or found.css_first("form"))
    if not form:
        raise UsageError(f"no form matches {selector!r} on {url}")
    return form


def _enclosing(node: LexborNode | None, tag: str) -> LexborNode | None:
    while node and node.tag != tag:
        node = node.parent
    return node


def _controls(tree: LexborHTMLParser, form: LexborNode) -> list[LexborNode]:
    """The enabled controls that belong to a form, wherever on the page they are."""
    # The parser leaves a form that was opened straight inside a table empty, before its rows.
    table = None if form.child else _enclosing(form, "table")
    found = []
    for node in tree.css("input, select, textarea, button"):
        if name := node.attributes.get("form"):
            owned = name == form.id
        else:
            owner = _enclosing(node, "form") or (table and _inside(node, table) and form)
            owned = bool(owner and owner.mem_id == form.mem_id)
        if owned and not _is_disabled(node):
            found.append(node)
    return found


def _with_one_radio_checked(controls: list[LexborNode]) -> list[LexborNode]:
    """Of several in a group that say they are checked, the last is."""
    checked = [node for node in controls if _type(node) == "radio" and "checked" in node.attributes]
    last = {node.attributes.get("name"): node.mem_id for node in checked}
    unchecked = {node.mem_id for node in checked}.difference(last.values())
    return [node for node in controls if node.mem_id not in unchecked]


def _inside(node: LexborNode | None, outer: LexborNode) -> bool:
    while node and node.mem_id != outer.mem_id:
        node = node.parent
    return node is not None


def _is_disabled(node: LexborNode | None) -> bool:
    while node and node.is_element_node:
        if "disabled" in node.attributes and node.tag in _CAN_BE_DISABLED:
            return True
        node = node.parent
    return False


def _type(node: LexborNode) -> str:
    if node.tag in ("select", "textarea"):
        return node.tag
    return (node.attributes.get("type") or ("submit" if node.tag == "button" else "text")).lower()


def _button(controls: list[LexborNode], click: str | None) -> LexborNode | None:
    buttons = [node for node in controls if _type(node) in ("submit", "image")]
    if click is None:
        return buttons[0] if buttons else None
    for node in buttons:
        if any(each.mem_id == node.mem_id for each in node.css(click)):
            return node
    raise UsageError(f"no submit button of the form matches {click!r}")


def _fields(node: LexborNode, button: LexborNode | None) -> Iterator[tuple[str, str]]:
    attributes, kind = node.attributes, _type(node)
    name, value = attributes.get("name"), attributes.get("value") or ""
    clicked = button is not None and node.mem_id == button.mem_id
    if kind == "image" and clicked:
        yield from ((f"{name}.{axis}" if name else axis, "0") for axis in "xy")
    elif not name or kind in ("image", "reset", "button") or (kind == "submit" and not clicked):
        return
    elif kind in ("checkbox", "radio"):
        if "checked" in attributes:
            yield name, value if "value" in attributes else "on"
    elif kind == "select":
        yield from ((name, each) for each in _chosen(node))
    else:
        yield name, node.text() if kind == "textarea" else value


def _chosen(select: LexborNode) -> Iterator[str]:
    options = select.css("option")
    chosen = [each for each in options if "selected" in each.attributes]
    if "multiple" not in select.attributes:
        chosen = chosen[-1:] or [each for each in options if not _is_disabled(each)][:1]
    return (
        each.attributes["value"] or ""
        if "value" in each.attributes
        else " ".join(each.text().split())
        for each in chosen
        if not _is_disabled(each)
    )


def _filled(fields: Fields, data: Mapping[str, Any]) -> Fields:
    """`data` takes the place of fields of the same name. None leaves a field out."""
    left, filled = dict(data), []
    for name, value in [*fields, *((name, "") for name in data)]:
        if name not in data:
            filled.append((name, value))
        elif (given := left.pop(name, None)) is not None:
            filled += [(name, _as_text(each)) for each in values.several(given)]
    return [(name, re.sub(r"\r\n?|\n", "\r\n", value)) for name, value in filled]


def _as_text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _multipart(fields: Fields, encoding: str) -> tuple[str, bytes]:
    # The same fields give the same body, so that the request keeps one fingerprint.
    boundary = "silkline" + blake2b(repr(fields).encode(), digest_size=12).hexdigest()
    escapes = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})
    parts = (
        f'--{boundary}\r\nContent-Disposition: form-data; name="{name.translate(escapes)}"'
        f"\r\n\r\n{value}\r\n"
        for name, value in fields
    )
    body = f"{''.join(parts)}--{boundary}--\r\n".encode(encoding, "xmlcharrefreplace")
    return f"multipart/form-data; boundary={boundary}", body


def encode_form(form: Form, encoding: str = "utf-8") -> str:
    pairs = list(form.items() if isinstance(form, Mapping) else form)
    return urlencode(pairs, doseq=True, encoding=encoding, errors="xmlcharrefreplace")

"""What the clients share for reading XML."""

import html
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_EXPONENT = r"[-−+]?\d+"
"""It gets a caret, or 10<sup>5</sup> would read as 105."""


def parse_xml(body: bytes, *roots: str) -> Element:
    """No DTD is fetched, and a reply that defines entities is refused."""
    if b"<!ENTITY" in body or b"\0" in body[:100]:
        raise ValueError("entities")
    root = ElementTree.fromstring(body)
    if root.tag.rpartition("}")[2] not in roots:
        raise ValueError("another document")
    return root


def text_of(element: Element | None, path: str = ".") -> str:
    """With the text of inline markup."""
    found = None if element is None else element.find(path)
    return "" if found is None else " ".join(_flat(found).split())


def _flat(element: Element) -> str:
    name = element.tag.rpartition("}")[2]
    if name == "math":  # MathML is indented, and its spaces are not the author's
        return "".join(piece.strip() for piece in element.itertext())
    text = (element.text or "") + "".join(_flat(child) + (child.tail or "") for child in element)
    return f"^{text}" if name == "sup" and re.fullmatch(_EXPONENT, text) else text


def without_tags(text: str) -> str:
    """For the HTML and JATS in Crossref's titles and abstracts, which need not be well-formed."""
    text = re.sub(rf"<(?:\w+:)?sup>({_EXPONENT})</(?:\w+:)?sup>", r"^\1", text)
    text = re.sub(r"</(?:\w+:)?(?:p|title)>", "\n", text)
    return html.unescape(re.sub(r"</?[a-zA-Z][\w:]*(?:\s[^<>]*)?/?>", "", text))

"""Parsing XML without entities, whose expansion can exhaust the memory."""

import io
import re
from collections.abc import Iterator
lazy from xml.etree.ElementTree import Element

lazy from defusedxml import DefusedXmlException
lazy from defusedxml.ElementTree import iterparse

from lacunet.core.exceptions import InputError
from lacunet.io.files import File

_ROOT_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^>]*>\s*)*+<([\w:]+)[\s>]", re.S)


def find_root_tag(data: bytes) -> str | None:
    """Return the name of the root element, or None unless `data` starts like XML."""
    match = _ROOT_TAG.match(data[:4000])
    return match[1].decode() if match else None


def iterate_xml(file: File) -> Iterator[tuple[str, str, Element]]:
    """Yield "start" or "end", the tag without its namespace, and the element."""
    try:
        for event, element in iterparse(io.BytesIO(file.data), ("start", "end")):
            yield event, get_tag(element), element
    except DefusedXmlException as error:
        raise InputError(f"{file.name} defines XML entities, and the limit is none. Write them out.") from error


def get_tag(element: Element) -> str:
    """Return an element's tag without its namespace."""
    return element.tag.rpartition("}")[2]

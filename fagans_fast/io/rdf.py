"""Parses an XMP packet into a tree with expat, tolerating common errors, and serialises it."""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from fagans_fast.errors import ImageError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
# Lightroom's masks nest about 15 deep, and Photoshop's ancestor lists reach 100,000 items.
MAX_DEPTH, MAX_NODES, MAX_SIZE = 100, 2**17, 2**25
MAX_ERRORS, MAX_UNCLOSED, MAX_URI_LENGTH = 16, 4096, 512
HEADER = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
TRAILER = '<?xpacket end="w"?>'
EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"/></x:xmpmeta>'.encode()
ROOT = re.compile(r"<(?:\w{1,64}:)?(?:x[am]pmeta|RDF)\b")
# Invalid XML that Adobe's parser accepts: control codes, bare ampersands and Latin-1.
CONTROLS = bytes.maketrans(bytes({*range(32)} - {*b"\t\n\r"}), b" " * 29)
CONTROL_REFERENCE = (
    r"&#(?:x0{0,8}(?:[0-8BCEFbcef]|1[0-9A-Fa-f])|0{0,8}(?:[0-8]|1[124-9]|2\d|3[01]));"
)
NEEDS_REPAIR = re.compile(
    rf"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)|{CONTROL_REFERENCE}|&(?!(?:amp|lt|gt|quot|apos|#\w{{1,9}});)"
)
LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}
ATTRIBUTE = re.compile(rb"""[\w:.-]+\s*=\s*("[^"]*"|'[^']*')""")
TEXT_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#xD;"}
ATTRIBUTE_ESCAPES = TEXT_ESCAPES | {'"': "&quot;", "\n": "&#xA;", "\t": "&#x9;"}


@dataclass(slots=True, eq=False)
class Node:
    """An element or an attribute. XMP may write a simple property as either."""

    name: str
    namespace: str
    """The namespace URI. For an undeclared prefix, which is common, the prefix itself."""
    text: str = ""
    is_attribute: bool = False
    children: list["Node"] = field(default_factory=list)

    @property
    def local_name(self) -> str:
        return self.name.rpartition(":")[2]

    def is_rdf(self, local_name: str) -> bool:
        return self.namespace in (RDF, "rdf") and self.local_name == local_name

    def walk(self) -> Iterator["Node"]:
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)

    def prune(self, unwanted: Callable[["Node"], bool]) -> list["Node"]:
        """Removes the matching nodes at any depth, and returns them."""
        removed: list[Node] = []
        for node in (node for node in self.walk() if node.children):
            children, node.children = node.children, []
            for child in children:
                (removed if unwanted(child) else node.children).append(child)
        return removed

    def serialise(self) -> str:
        text = self.text
        for character, reference in (
            ATTRIBUTE_ESCAPES if self.is_attribute else TEXT_ESCAPES
        ).items():
            text = text.replace(character, reference)
        if self.is_attribute:
            return f' {self.name}="{text}"'
        tag = self.name + "".join(
            child.serialise() for child in self.children if child.is_attribute
        )
        text += "".join(child.serialise() for child in self.children if not child.is_attribute)
        return f"<{tag}>{text}</{self.name}>" if text else f"<{tag}/>"


class _TreeBuilder:
    """Builds the tree. It resolves prefixes itself, since expat rejects undeclared ones."""

    def __init__(self) -> None:
        self.top = Node("", "")
        self.open: list[tuple[Node, int, list[str]]] = []
        """The stack of open elements, each with its byte offset and its text."""
        self._namespaces: defaultdict[str, list[str]] = defaultdict(list)
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = lambda text: self.open[-1][2].append(text)

    def _namespace(self, name: str) -> str:
        prefix = name.rpartition(":")[0]
        return namespaces[-1] if (namespaces := self._namespaces.get(prefix)) else prefix

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self.open) > MAX_DEPTH:
            raise ImageError(f"its XMP is nested more than {MAX_DEPTH} deep")
        for key, value in attributes.items():
            if _is_xmlns(key):
                if len(value) > MAX_URI_LENGTH:  # Every name in the namespace repeats it.
                    raise ImageError(f"its XMP has a namespace of over {MAX_URI_LENGTH} characters")
                self._namespaces[key[6:]].append(value)
        node = Node(name, self._namespace(name))
        node.children = [
            Node(key, "xmlns" if _is_xmlns(key) else self._namespace(key), value, True)
            for key, value in attributes.items()
        ]
        (self.open[-1][0] if self.open else self.top).children.append(node)
        self.open.append((node, self.parser.CurrentByteIndex, []))

    def _end(self, name: str) -> None:
        node, _, texts = self.open.pop()
        node.text = "".join(texts)
        if node.children and node.text.isspace() and not node.children[-1].is_attribute:
            node.text = ""
        for child in node.children:
            if child.namespace == "xmlns" and child.is_attribute:
                self._namespaces[child.name[6:]].pop()

    def error_span(self, data: bytes) -> slice | None:
        """The span of the property or attribute at which parsing failed."""
        index = self.parser.ErrorByteIndex
        if self.parser.ErrorCode == expat.errors.codes[expat.errors.XML_ERROR_DUPLICATE_ATTRIBUTE]:
            return slice(*found.span()) if (found := ATTRIBUTE.match(data, index)) else None
        for (outer, _, _), (node, start, _) in zip(self.open, self.open[2:], strict=False):
            if outer.is_rdf("RDF"):
                end = data.find(b"</%s>" % node.name.encode(), start)
                return slice(start, data.find(b"<", max(end, start) + 1))
        return None


def _is_xmlns(name: str) -> bool:
    return name == "xmlns" or name.startswith("xmlns:")


def _repair_match(match: re.Match[str]) -> str:
    """Keeps CDATA, escapes a bare ampersand, and replaces a control code with a space."""
    return match[0] if match[0][0] == "<" else "&amp;" if match[0] == "&" else " "


def _to_xml(packet: bytes) -> bytes:
    """Repairs the packet and wraps it in an element, which rules out DTDs and entity expansion."""
    if packet[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"<\0", b"\0<"):
        order = "be" if packet[0] in (0, 0xFE) else "le"
        packet = packet.decode(f"utf-16-{order}", "replace").encode()
    packet = packet.translate(CONTROLS)
    try:
        text = packet.decode()
    except UnicodeDecodeError:
        text = packet.decode(errors="surrogateescape").translate(LATIN_1)
    text = text[root.start() :] if (root := ROOT.search(text)) else text
    if text.count("&") > 4 * MAX_NODES:
        raise ImageError(f"its XMP has more than {4 * MAX_NODES:,} references")
    text = NEEDS_REPAIR.sub(_repair_match, text) if "&" in text else text
    return f"<packets>{text}</packets>".encode()


def _parse(packet: bytes) -> tuple[Node, bool]:
    """Returns the tree, and whether malformed parts had to be dropped."""
    if len(packet) > MAX_SIZE:
        raise ImageError(f"its XMP is longer than {MAX_SIZE >> 20} MB")
    data, errors = _to_xml(packet), 0
    ends = data.count(b"</")
    starts = data.count(b"<") - ends
    if starts - ends - data.count(b"/>") > MAX_UNCLOSED:
        raise ImageError("its XMP has thousands of elements that are never closed")
    if (nodes := starts + data.count(b"=")) > MAX_NODES:
        raise ImageError(f"its XMP has more than {MAX_NODES:,} parts")
    tries = min(MAX_ERRORS, MAX_NODES // nodes, MAX_SIZE // len(data))
    while True:
        builder = _TreeBuilder()
        try:
            builder.parser.Parse(data, True)
        except expat.ExpatError:
            # If only the wrapper is open, the error is in trailing data after the packet.
            if len(builder.open) > 1 or (builder.open and not builder.open[0][0].children):
                errors += 1
                if errors < tries and (cut := builder.error_span(data)):
                    data = data[: cut.start] + data[cut.stop :]
                    continue
        return builder.top.children[0], bool(errors)


class Packet:
    """An XMP packet. From malformed XML, it keeps the properties that can be recovered."""

    def __init__(self, data: bytes | None) -> None:
        wrapper, self.damaged = _parse(data or EMPTY)
        rdf_nodes = [
            (root, node)
            for root in wrapper.children
            for node in (root, *root.children)
            if node.is_rdf("RDF") and not node.is_attribute
        ]
        if not rdf_nodes:
            self.damaged |= bool(data and data.strip(b"\0 \t\r\n"))
            (root,) = _parse(EMPTY)[0].children
            rdf_nodes = [(root, root.children[-1])]
        self.root, self._rdf = rdf_nodes[0]
        self.root.children = [
            node for node in self.root.children if node is self._rdf or not node.is_rdf("RDF")
        ]
        self.add([prop for _, later in rdf_nodes[1:] for prop in _properties(later)])

    def properties(self) -> list[Node]:
        return _properties(self._rdf)

    def add(self, properties: list[Node]) -> None:
        """Adds the properties that are not there yet: readers reject duplicates."""
        known = {(prop.namespace, prop.local_name) for prop in self.properties()}
        subjects = (
            prop.text
            for node in self._rdf.children
            for prop in node.children
            if prop.is_rdf("about")
        )
        about = Node("rdf:about", RDF, next(subjects, "")[:MAX_URI_LENGTH], True)
        groups = defaultdict(list)
        for prop in properties:
            if (prop.namespace, prop.local_name) not in known:
                known.add((prop.namespace, prop.local_name))
                namespaces = {
                    n.name.rpartition(":")[0]: n.namespace for n in reversed([*prop.walk()])
                }
                groups[tuple((namespaces | {"rdf": RDF}).items())].append(prop)
        for used, group in groups.items():
            declared = [
                Node(f"xmlns:{prefix}".rstrip(":"), "xmlns", namespace, True)
                for prefix, namespace in used
                if namespace not in (prefix, "xmlns")
            ]
            description = Node("rdf:Description", RDF, children=[about, *declared, *group])
            self._rdf.children.append(description)

    def serialise(self, *, wrapped: bool = True) -> bytes:
        self._rdf.children = [
            node
            for node in self._rdf.children
            if node.is_attribute or any(map(_is_property, node.children))
        ]
        return (HEADER * wrapped + self.root.serialise() + TRAILER * wrapped).encode()


def _is_property(node: Node) -> bool:
    return node.namespace not in (RDF, "rdf", "xml", "xmlns", "")


def _properties(descriptions: Node) -> list[Node]:
    return [prop for node in descriptions.children for prop in node.children if _is_property(prop)]

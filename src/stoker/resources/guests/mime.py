"""Multipart messages, as cloud-init reads them."""

import email
import hashlib
from collections.abc import Sequence
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText


def text_part(text: str, subtype: str = "plain", filename: str = "") -> Message:
    part = MIMEText(text, subtype, "us-ascii" if text.isascii() else "utf-8")
    if filename:
        part.add_header("Content-Disposition", "attachment", filename=filename)
    return part


def parts_of(text: str) -> list[Message]:
    """The parts of a multipart message, each in its own encoding. Other text has none."""
    message = email.message_from_string(text)
    if not message.is_multipart():
        return []
    return [_in_ascii(part) for part in message.walk() if not part.is_multipart()]


def multipart(parts: Sequence[Message]) -> str:
    """The same parts always give the same text."""
    digest = hashlib.sha256("".join(part.as_string() for part in parts).encode()).hexdigest()
    return MIMEMultipart(boundary=f"=={digest[:32]}==", _subparts=parts).as_string()


def _in_ascii(part: Message) -> Message:
    """cloud-init garbles other characters unless they travel in base64."""
    text = str(part.get_payload())
    if text.isascii():
        return part
    return text_part(text, part.get_content_subtype(), part.get_filename() or "")

"""Fills a folder with PNG, XML and PDF files for the converter. A few are damaged, or set off a planted bug.

usage: make_documents.py FOLDER [COUNT]
"""

import struct
import sys
import zlib
from pathlib import Path


def png(number: int, comment: str) -> bytes:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    side = 32 + number % 64
    rows = (b"\0" + bytes([number % 256, number // 256 % 256, 200]) * side) * side
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    chunks = [(b"IHDR", header), (b"tEXt", b"Comment\0" + comment.encode()), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(kind, body) for kind, body in chunks)


def xml(number: int, comment: str) -> bytes:
    return f"<!--{comment}--><page><title>Document {number}</title>{'<line> more</line>' * (number % 100)}</page>".encode()


def pdf(number: int, comment: str) -> bytes:
    content = f"BT /F 12 Tf 72 700 Td (Document {number}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    text, table = f"%PDF-1.4\n%{comment}\n", "xref\n0 6\n0000000000 65535 f \n"
    for index, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{index} 0 obj\n{body}\nendobj\n"
    return f"{text}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n".encode()


def make(folder: Path, count: int) -> None:
    """A file's name says what is wrong with it, if anything."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        maker = pdf if number % 20 == 0 else png if number % 2 else xml
        flaw = "crash" if number % 101 == 7 else "loop" if number % 1001 == 13 else "cut" if number % 199 == 1 else "fine"
        flaw = "fine" if maker is pdf and flaw != "cut" else flaw
        content = maker(number, f"planted {flaw}")
        (folder / f"{number:05}-{flaw}.{maker.__name__}").write_bytes(content[:40] if flaw == "cut" else content)


if __name__ == "__main__":
    make(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 3000)

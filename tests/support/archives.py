"""Builds zips in memory."""

import io
import zipfile

from support.submissions import as_bytes


def build_zip(entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()

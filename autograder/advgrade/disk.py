"""Writing files so that a killed run never leaves half of one."""

from pathlib import Path


def write_whole(path: Path, content: str | bytes, encoding: str = "utf-8") -> None:
    """An unchanged file is left alone, with its time."""
    data = content.encode(encoding, errors="replace") if isinstance(content, str) else content
    if path.exists() and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(data)
    partial.replace(path)

"""An image file, as phones and tools save it, to the upright RGB image that a classifier takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

SIDE = 224
MAX_MEGAPIXELS = 100
MAX_JPEG_MEGAPIXELS = 250  # a JPEG can be decoded at an eighth of its width and height
HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")


def read_square(path: Path, share: float = 1.0, side: int = SIDE) -> Image.Image:
    """The upright middle of the photo, `share` of its short side wide, as side×side RGB."""
    with _upright(path, side) as image:
        square = _to_rgb(_middle(image, share))
    return square.resize((side, side), Image.Resampling.BILINEAR, reducing_gap=3)


def read_whole(path: Path, side: int) -> Image.Image:
    """All of the upright photo as RGB, shrunk until its short side is at most `side`."""
    with _upright(path, side) as image:
        side = min(side, *image.size)
        return ImageOps.cover(_to_rgb(image), (side, side))


@contextmanager
def _upright(path: Path, side: int) -> Iterator[Image.Image]:
    """Pillow decodes lazily, so errors in the caller's block get the file's name too."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file at {path.absolute()}.")
    with path.open("rb") as file, _without_pillows_limit():
        try:
            with Image.open(file) as image:
                _refuse_unusable(image)
                image.draft(None, (2 * side, 2 * side))
                ImageOps.exif_transpose(image, in_place=True)
                yield image
        except UnidentifiedImageError:
            file.seek(4)
            if file.read(8) in HEIC_BRANDS:
                raise ValueError(f"{path} is a HEIC photo. Export it as JPEG or PNG.") from None
            raise ValueError(f"{path} is not an image. Use a JPEG, PNG or WebP file.") from None
        except (OSError, SyntaxError) as error:
            raise ValueError(f"{path} is damaged or incomplete: {error}") from None
        except ValueError as error:
            raise ValueError(f"{path} cannot be used: {error}") from None


@contextmanager
def _without_pillows_limit() -> Iterator[None]:
    """Pillow's own limit would refuse a 200-megapixel phone's JPEG before it can be scaled."""
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def _refuse_unusable(image: Image.Image) -> None:
    limit = MAX_JPEG_MEGAPIXELS if image.format in ("JPEG", "MPO") else MAX_MEGAPIXELS
    if image.width * image.height > limit * 10**6:
        raise ValueError(
            f"it has {image.width}×{image.height} pixels, and the limit for {image.format} is "
            f"{limit} megapixels. Save a smaller copy."
        )
    if image.mode == "F":
        raise ValueError("its pixels are floats, whose range is unknown. Save it as PNG or JPEG.")


def _middle(image: Image.Image, share: float) -> Image.Image:
    side = round(min(image.size) * share)
    left, top = (round((length - side) / 2) for length in image.size)
    return image.crop((left, top, left + side, top + side))


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip instead of scaling
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    with_alpha, white = image.convert("RGBA"), Image.new("RGB", image.size, "white")
    white.paste(with_alpha, mask=with_alpha)
    return white

import io
import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image

from advlab.data.image_file import read_whole
from advlab.data.photos import load_photo
from advlab.paths import DATA

CAT = DATA / "photos/egyptian_cat.png"
T = Image.Transpose


@pytest.fixture
def cat():
    with Image.open(CAT) as image:
        return image.copy()


@pytest.fixture
def reload(tmp_path):
    def save_and_load(image, name, **options):
        image.save(tmp_path / name, **options)
        return load_photo(str(tmp_path / name))

    return save_and_load


def pixels(image):
    return torch.tensor(np.array(image.convert("RGB"))).permute(2, 0, 1)[None] / 255


def encoded(image, kind):
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


def claiming_size(kind, width, height):
    """A tiny file whose header claims this size: decoding it would give another error."""
    content = bytearray(encoded(Image.new("L", (8, 8)), kind))
    if kind == "PNG":
        content[16:24] = struct.pack(">II", width, height)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    else:
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, height, width)
    return bytes(content)


def test_a_saved_attack_loads_pixel_for_pixel(cat):
    assert torch.equal(load_photo(CAT), pixels(cat))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tiff"])
@pytest.mark.parametrize(
    ("orientation", "stored_as"),
    [(2, T.FLIP_LEFT_RIGHT), (3, T.ROTATE_180), (6, T.ROTATE_90), (8, T.ROTATE_270)],
)
def test_exif_rotation_is_undone(name, orientation, stored_as, cat, reload):
    wide = Image.new("RGB", (324, 224))
    wide.paste(cat, (50, 0))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    loaded = reload(wide.transpose(stored_as), name, exif=exif)
    assert (loaded - pixels(cat)).abs().mean() < 0.02


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.jpg"),
        ("1", "a.png"),
        ("LA", "a.png"),
        ("P", "a.png"),
        ("P", "a.gif"),
        ("RGBA", "a.png"),
        ("CMYK", "a.jpg"),
        ("CMYK", "a.tiff"),
        ("RGB", "a.bmp"),
    ],
)
def test_colour_modes(mode, name, cat, reload):
    image = cat.convert(mode)
    assert (reload(image, name) - pixels(image)).abs().mean() < 0.02


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.pgm"])
def test_16_bit_grey_is_scaled_not_clipped(name, cat, reload):
    grey = cat.convert("L")
    deep = Image.fromarray(np.array(grey).astype(np.uint16) * 257)
    assert torch.equal(reload(deep, name), pixels(grey))


def test_transparency_shows_white(reload):
    half_red = reload(Image.new("RGBA", (50, 50), (255, 0, 0, 128)), "a.png")
    assert half_red[0, :, 9, 9].tolist() == pytest.approx([1, 0.5, 0.5], abs=0.01)
    assert reload(Image.new("P", (50, 50)), "b.png", transparency=0).min() == 1


@pytest.mark.parametrize("size", [(1, 1), (1, 30_000), (30_000, 3)])
def test_tiny_and_thin_images(size, reload):
    assert torch.equal(reload(Image.new("L", size, 255), "a.png"), torch.ones(1, 3, 224, 224))


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_jpeg_loads_and_pillows_limit_stays(reload):
    limit = Image.MAX_IMAGE_PIXELS
    assert reload(Image.new("L", (16320, 12240), 51), "a.jpg").mean() == pytest.approx(0.2)
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        (b"\0\0\0\x18ftypmif1\0\0\0\0mif1heic", "HEIC"),
        (b"<!doctype html>", "not an image"),
        (b"", "not an image"),
        (CAT.read_bytes()[:5000], "damaged or incomplete"),
        (claiming_size("PNG", 20_000, 5001), "limit for PNG is 100 megapixels"),
        (claiming_size("JPEG", 60_000, 60_000), "limit for JPEG is 250 megapixels"),
        (encoded(Image.new("F", (8, 8)), "TIFF"), "floats"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(content, cause, tmp_path):
    (tmp_path / "mine.jpg").write_bytes(content)
    with pytest.raises(ValueError, match=f"mine.jpg.*{cause}"):
        load_photo(tmp_path / "mine.jpg")


def test_a_missing_file_is_named_with_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=tmp_path.name):
        load_photo("mine.jpg")


def test_a_whole_photo_is_upright_and_shrunk_but_never_enlarged(cat, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    cat.resize((1600, 1200)).save(tmp_path / "phone.jpg", exif=exif)
    assert read_whole(tmp_path / "phone.jpg", 300).size == (300, 400)
    assert torch.equal(pixels(read_whole(CAT, 300)), pixels(cat))

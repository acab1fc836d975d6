"""Image files. Each picture, or each page of a TIFF, waits for OCR."""

from collections.abc import Iterator

from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from passagework.parsing.failures import FileError
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.pdf.scans import Pictures
from passagework.parsing.records import Record

MOST_PIXELS = 150_000_000
# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
_TOO_LARGE = f"too large: the image is over the limit of {MOST_PIXELS // 10**6} million pixels"


def read(item: Item) -> Iterator[Record]:
    pictures, count = Pictures(), 0
    try:
        with Image.open(item.stream, formats=_FORMATS) as image:
            # The further frames of other formats are an animation or a preview.
            for frame in ImageSequence.Iterator(image) if image.format == "TIFF" else [image]:
                if frame.width * frame.height > MOST_PIXELS:
                    raise FileError(_TOO_LARGE)
                count += 1
                pictures.add(count, _as_seen(frame))
    except Image.DecompressionBombError:
        raise FileError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        reason = f"corrupt or truncated: not an image in any of {', '.join(_FORMATS)}"
        raise FileError(reason, unreadable=True) from None
    if not pictures.images:
        raise FileError("empty: the image is blank")
    layout = Layout()
    for layout.page, picture in pictures.images.items():
        layout.add_scan(picture)
    yield item.document(layout, metadata={"pages": count})


def _as_seen(image: Image.Image) -> Image.Image:
    """Upright, in 8 bits, on a background that shows its ink, and with square pixels."""
    across, down = map(float, image.info.get("dpi", (1, 1)))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = image.convert("F")
        scale = 255 / max(image.getextrema()[1], 1)  # type: ignore[operator]
        image = image.point(lambda shade: shade * scale)
    elif image.has_transparency_data:
        grey, alpha = image.convert("RGBA").convert("LA").split()
        shades = grey.histogram(alpha)
        image = Image.new("L", image.size, 0 if not any(shades[:200]) else 255)
        image.paste(grey, mask=alpha)
    image = image.convert("L")
    # A fax has half as many dots down the page as across it.
    if down and 1.5 < across / down < 2.5:
        image = image.resize((image.width, round(image.height * across / down)))
    return image

"""PP-OCR's two models: one finds the lines of text in a picture, and one reads each line."""

import io
import json
import math
from importlib.resources import files
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from rapidocr import RapidOCR

from passagework.ocr.engine import OcrError

# Finding lines takes fewer pixels than reading them, and time in proportion.
_DETECTION_PIXELS = 1_200_000
_LINE_HEIGHT = 48
_LONGEST_LINE = 6_000
# A word and its space, in heights of its box.
_WORD_WIDTH = 2
_SURE = 0.98
_LEGIBLE = 0.6


class Recognizer:
    def __init__(self) -> None:
        # Given no paths, RapidOCR would download a model that it finds missing or changed.
        models = files("rapidocr") / "models"
        self._engine: Any = RapidOCR(
            params={
                "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
                "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
                "Det.limit_side_len": 32,
                "Det.max_candidates": 5000,
                "Rec.rec_batch_num": 1,
                "Rec.rec_img_shape": [3, _LINE_HEIGHT, 96],
                "Global.use_cls": False,
                "Global.use_rec": False,
                "Global.use_preprocess_img": False,
                "Global.log_level": "critical",
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
            }
        )

    def read(self, encoded: bytes) -> str:
        image = Image.open(io.BytesIO(encoded)).convert("L")
        # Text that touches the edge is not found.
        image = ImageOps.expand(image, 32, int(np.median(np.asarray(image)[::4, ::4])))
        boxes = self._find(image, _DETECTION_PIXELS)
        ease, angle = self._upright(image, boxes)
        if ease < _SURE:
            # The boxes of small print take in parts of the lines above and below.
            finer = self._find(image, 4 * _DETECTION_PIXELS)
            finer_ease, finer_angle = self._upright(image, finer)
            if finer_ease > ease:
                boxes, angle = finer, finer_angle
        turn = _rotation(angle)
        lines, illegible = [], []
        for box in boxes:
            corners = _corners(box, angle)
            text, score = self._recognise(image, corners)
            width, height = _extent(corners)
            if text and score >= _LEGIBLE:
                placed = corners @ turn
                # A box has a margin around its text.
                left, right = placed[:, 0].min() + height / 6, placed[:, 0].max() - height / 6
                place = (left, max(left + 1, right), placed[:, 1].mean(), height)
                lines.append([text, *(round(float(value), 1) for value in place)])
            elif width > 4 * height:
                illegible.append(int(width / height / _WORD_WIDTH))
        if len(illegible) > max(3, len(lines)):
            raise OcrError("OCR failed: most lines are illegible, or in a script that it lacks")
        page = np.array([(0, 0), (image.width, 0), (0, image.height), image.size]) @ turn
        top, bottom = round(page[:, 1].min()), round(page[:, 1].max())
        result = {"top": top, "bottom": bottom, "lines": lines, "illegible": sum(illegible)}
        return json.dumps(result, ensure_ascii=False)

    def _find(self, image: Image.Image, pixels: int) -> np.ndarray:
        """The four corners of each line."""
        scale = min(2, math.sqrt(pixels / (image.width * image.height)))
        size = [max(32, round(side * scale / 32) * 32) for side in image.size]
        small = image.resize((size[0], size[1]), Image.Resampling.LANCZOS)
        boxes = self._engine(np.asarray(small.convert("RGB"))).boxes
        return np.empty((0, 4, 2)) if boxes is None else boxes * (np.array(image.size) / size)

    def _upright(self, image: Image.Image, boxes: np.ndarray) -> tuple[float, float]:
        """How surely the longest lines read, and their direction, taken the better way round."""
        sides = np.stack([boxes[:, 1] - boxes[:, 0], boxes[:, 3] - boxes[:, 0]], axis=1)
        lengths = np.linalg.norm(sides, axis=2)
        longest = [
            n for n in np.argsort(-lengths.max(1))[:15] if np.ptp(lengths[n]) > lengths[n].min()
        ]
        if not longest:
            return 0.0, 0.0
        along = np.array([sides[n, lengths[n].argmax()] for n in longest])
        angles = (np.arctan2(along[:, 1], along[:, 0]) + math.pi / 4) % math.pi - math.pi / 4
        angle = float(np.sort(angles)[len(angles) // 2])

        def ease(angle: float) -> float:
            read = [self._recognise(image, _corners(boxes[n], angle)) for n in longest[::-4]]
            return sum(score for _, score in read) / len(read)

        forwards = ease(angle), angle
        return (
            forwards
            if forwards[0] >= _SURE
            else max(forwards, (ease(angle + math.pi), angle + math.pi))
        )

    def _recognise(self, image: Image.Image, corners: np.ndarray) -> tuple[str, float]:
        width, height = _extent(corners)
        size = min(max(8, round(_LINE_HEIGHT * width / height)), _LONGEST_LINE), _LINE_HEIGHT
        line = image.transform(
            size, Image.Transform.QUAD, corners.ravel().tolist(), Image.Resampling.BICUBIC
        )
        result = self._engine.recognize_txt([np.asarray(line.convert("RGB"))])
        return " ".join(result.txts[0].split()), float(result.scores[0])


def _rotation(angle: float) -> np.ndarray:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _corners(box: np.ndarray, angle: float) -> np.ndarray:
    """Anticlockwise from the top left, for text that runs at `angle`."""
    placed = box @ _rotation(angle)
    order = np.argsort(placed[:, 0])
    left, right = (sorted(side, key=lambda n: placed[n, 1]) for side in (order[:2], order[2:]))
    return box[[left[0], left[1], right[1], right[0]]]


def _extent(corners: np.ndarray) -> tuple[float, float]:
    return max(1, math.dist(corners[0], corners[3])), max(1, math.dist(corners[0], corners[1]))

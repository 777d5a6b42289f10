"""Small videos, made on the spot."""

from fractions import Fraction

import av
import cv2
import numpy as np


def write_clip(
    path,
    pictures,
    codec="libx264",
    fps=10,
    times=None,
    pix_fmt="yuv420p",
    rotation=0,
    audio=False,
    options=None,
):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, fps, options=options or {})
        sound = container.add_stream("aac", 8000) if audio else None
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        context.pix_fmt, context.time_base, context.gop_size = pix_fmt, Fraction(1, 1000), 10
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts, frame.time_base = (
                round(1000 * (times[index] if times else index / fps)),
                context.time_base,
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
            container.mux(sound.encode(silence) + sound.encode(None))
    return path


def moving_square(count=20, size_hw=(96, 128)):
    pictures = np.full((count, *size_hw, 3), 40, np.uint8)
    for index, picture in enumerate(pictures):
        left = 2 * index % (size_hw[1] - 30)
        picture[10:40, left : left + 30] = 230
    return pictures


def fidgeting(picture, count):
    """Frames in which the people of a picture stay in place, but unlike posters keep stirring."""
    rows, columns = np.indices(picture.shape[:2], np.float32)
    size = len(picture) / 360
    poses = [
        cv2.remap(
            picture,
            columns + 3 * size * np.sin(rows / (10 * size) + phase),
            rows,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for phase in np.linspace(0, 2 * np.pi, 7, endpoint=False).tolist()
    ]
    return [poses[number % len(poses)] for number in range(count)]

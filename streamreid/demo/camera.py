"""A camera of the demo scene, for ever: python -m streamreid.demo.camera rtsp://SERVER/entrance"""

import itertools
import sys
import time

import av

from streamreid.demo.scene import HEIGHT, WIDTH, demo_scene


def publish(url: str) -> None:
    """The URL's last part names the scene's camera: entrance, corridor or yard."""
    scene = demo_scene()
    pictures = [picture for picture, _ in scene.frames(url.rpartition("/")[2])]
    with av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as sink:
        stream = sink.add_stream(
            "libx264", scene.fps, {"preset": "veryfast", "tune": "zerolatency"}
        )
        codec = stream.codec_context
        codec.height, codec.width, codec.gop_size = HEIGHT, WIDTH, scene.fps
        began = time.monotonic()
        for number, picture in enumerate(itertools.cycle(pictures)):
            time.sleep(max(0, began + number / scene.fps - time.monotonic()))
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = number
            sink.mux(stream.encode(frame))


if __name__ == "__main__":
    publish(sys.argv[1])

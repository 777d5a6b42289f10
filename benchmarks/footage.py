"""Whole runs on the footage in ../shared, judged by its score_tracks.py.

    python benchmarks/footage.py SCENE... [--model M] [--descriptor D] [--pooling P] [--renamed]

`--renamed` reverses the order of the sources, and of their names. That must change nothing.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from peer import last_json_line
from scenes import SCENES, SHARED, Scene

import streamreid


def measure(scene: Scene, renamed: bool, **settings: str) -> dict[str, float]:
    numbers = range(len(scene.clips))
    names = [f"camera{number}" for number in (reversed(numbers) if renamed else numbers)]
    sources = [
        (name, {"source": str(clip.path), "start": f"{number * scene.apart_s:.0f}s"})
        for number, name, clip in zip(numbers, names, scene.clips, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        cameras = dict(reversed(sources) if renamed else sources)
        detector = str(SHARED / "weights" / "yolo26n.pt")
        config = streamreid.load_config(
            cameras=cameras, data_dir=out, detector=detector, **settings
        )
        streamreid.run(config, out)
        with streamreid.Lookup(config) as lookup:
            people = lookup.people()
        figures = {"people": len(people)}
        if len(scene.places) > 1:
            return figures | {"in two places": sum(len(person.cameras) > 1 for person in people)}
        if not scene.clips[0].path.with_suffix(".txt").exists():
            return figures
        (truth := out / "truth").mkdir()
        for name, clip in zip(names, scene.clips, strict=True):
            (truth / f"{name}.txt").symlink_to(clip.path.with_suffix(".txt"))
        judge = sys.executable, SHARED / "tools" / "score_tracks.py", *["--partial"] * scene.partial
        final, live = (last_json_line(*judge, truth, each) for each in (out, out / "live"))
    return {key: final[key] for key in ("IDF1", "HOTA", "ids")} | {"live": live["IDF1"]}


def main() -> None:
    whole = {s.name: s for s in SCENES if all(clip.part == (0, 1) for clip in s.clips)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("scenes", nargs="+", choices=whole)
    parser.add_argument("--renamed", action="store_true")
    for setting in ("--model", "--descriptor", "--pooling"):
        parser.add_argument(setting)
    options = vars(parser.parse_args())
    for name in options.pop("scenes"):
        print(json.dumps({"scene": name, **options, **measure(whole[name], **options)}), flush=True)


if __name__ == "__main__":
    main()

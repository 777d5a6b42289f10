"""Small generated image sets, in the layouts that their authors publish."""

import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat

COLOURS = {
    "Red": (200, 30, 30),
    "Blue": (30, 60, 200),
    "Green": (30, 160, 60),
    "Yellow": (230, 210, 40),
    "White": (240, 240, 240),
    "Black": (15, 15, 15),
}
NAMES = list(COLOURS)


def outfit(person):
    return NAMES[person % 6], NAMES[(person + 1 + person // 6) % 6]


def crop(person, seed=0):
    picture = np.full((64, 32, 3), 120.0)
    picture[8:32, 6:26], picture[32:60, 8:24] = (COLOURS[name] for name in outfit(person))
    return np.clip(
        picture + np.random.default_rng(seed).normal(0, 6, picture.shape), 0, 255
    ).astype(np.uint8)


def put(path, person, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(crop(person, seed)).save(path)


def market(root):
    for person in range(1, 13):
        for camera in (1, 2):
            folders = ["bounding_box_train"] if person <= 6 else ["bounding_box_test", "gt_bbox"]
            for folder in folders:
                for shot in (1, 2):
                    put(
                        root / folder / f"{person:04}_c{camera}s1_00000{shot}_00.jpg",
                        person,
                        shot + 2 * camera,
                    )
        if person > 6:
            put(root / "query" / f"{person:04}_c1s1_000009_00.jpg", person, 9)
    put(root / "bounding_box_test" / "-1_c2s1_000001_00.jpg", 7, 9)
    put(root / "bounding_box_test" / "0000_c2s1_000001_00.jpg", 20)
    (root / "query" / "Thumbs.db").write_bytes(b"")
    return root


def peta(root):
    for person in range(1, 13):
        for shot in (1, 2):
            put(root / "archive" / f"{person:04}_00{shot}.png", person, shot)
    lines = [
        "{} upperBody{} lowerBody{} footwearSneakers lowerBodyLogo".format(p, *outfit(p))
        for p in range(1, 13)
    ]
    (root / "archive" / "Label.txt").write_text("\r\n".join(lines))
    return root


def two_views(root, first, second, extras=None):
    for person in range(1, 7):
        put(root / first.format(person), person, 1)
        put(root / second.format(person), person, 2)
    if extras:
        put(root / extras, 20)
    return root


def viper(root):
    return two_views(root, "cam_a/{:03}_45.bmp", "cam_b/{:03}_90.bmp")


def prid(root):
    put(root / "single_shot/cam_a/person_0201.png", 21)
    return two_views(
        root,
        "single_shot/cam_a/person_{:04}.png",
        "single_shot/cam_b/person_{:04}.png",
        "single_shot/cam_b/person_0201.png",
    )


def grid(root):
    return two_views(
        root,
        "probe/{:04}_1_25004_1_1_9_9.jpeg",
        "gallery/{:04}_2_25010_1_1_9_9.jpeg",
        "gallery/0000_3_1_1_1_9_9.jpeg",
    )


def ilids_vid(root):
    for frame in (1, 2):
        two_views(
            root / "i-LIDS-VID",
            *(
                f"sequences/cam{c}/person{{0:03}}/cam{c}_person{{0:03}}_0000{frame}.png"
                for c in (1, 2)
            ),
        )
    return root


def person_folders(root):
    return two_views(root, "person {}/a.jpg", "person {}/b.jpg")


def mars(root):
    put(root / "bbox_test/00-1/00-1C1T0001F001.jpg", 1)
    put(root / "bbox_test/0000/0000C1T0001F001.jpg", 20)
    for frame in (1, 2):
        two_views(
            root / "bbox_test", *(f"{{0:04}}/{{0:04}}C{c}T000{c}F00{frame}.jpg" for c in (1, 2))
        )
    (root / "info").mkdir()
    savemat(root / "info" / "query_IDX.mat", {"query_IDX": [3, 5, 7]})
    return root


def cuhk03(root):
    root.mkdir(exist_ok=True)
    with h5py.File(root / "cuhk-03.mat", "w") as file:

        def stored(array, **options):
            return file.create_dataset(
                f"#refs#/{len(file.require_group('#refs#'))}", data=array, **options
            ).ref

        def cells(first):
            pictures = [
                [
                    np.zeros(2, np.uint64) if cell in (4, 9) else crop(first + row, cell).T
                    for row in range(3)
                ]
                for cell in range(10)
            ]
            return stored(
                [[stored(picture) for picture in row] for row in pictures], dtype=h5py.ref_dtype
            )

        file.create_dataset("detected", data=[[cells(0), cells(3)]], dtype=h5py.ref_dtype)
        test_sets = [stored(np.array([[1.0, 1, 2], [1, 2, 1 + n % 3]])) for n in range(20)]
        file.create_dataset("testsets", data=[test_sets], dtype=h5py.ref_dtype)
    return root

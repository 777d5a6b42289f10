"""The 105 attributes of PETA (Deng et al. 2014), in the order of the network's logits."""

import difflib
import re
from collections.abc import Iterable, Sequence
from functools import cache

from streamreid.core.errors import InputError

_NAMES = """
    personalLess30 personalLess45 personalLess60 personalLarger60 carryingBackpack carryingOther
    lowerBodyCasual upperBodyCasual lowerBodyFormal upperBodyFormal accessoryHat upperBodyJacket
    lowerBodyJeans footwearLeatherShoes upperBodyLogo hairLong personalMale carryingMessengerBag
    accessoryMuffler accessoryNothing carryingNothing upperBodyPlaid carryingPlasticBags
    footwearSandals footwearShoes lowerBodyShorts upperBodyShortSleeve lowerBodyShortSkirt
    footwearSneaker upperBodyThinStripes accessorySunglasses lowerBodyTrousers upperBodyTshirt
    upperBodyOther upperBodyVNeck upperBodyBlack upperBodyBlue upperBodyBrown upperBodyGreen
    upperBodyGrey upperBodyOrange upperBodyPink upperBodyPurple upperBodyRed upperBodyWhite
    upperBodyYellow lowerBodyBlack lowerBodyBlue lowerBodyBrown lowerBodyGreen lowerBodyGrey
    lowerBodyOrange lowerBodyPink lowerBodyPurple lowerBodyRed lowerBodyWhite lowerBodyYellow
    hairBlack hairBlue hairBrown hairGreen hairGrey hairOrange hairPink hairPurple hairRed
    hairWhite hairYellow footwearBlack footwearBlue footwearBrown footwearGreen footwearGrey
    footwearOrange footwearPink footwearPurple footwearRed footwearWhite footwearYellow
    accessoryHeadphone personalLess15 carryingBabyBuggy hairBald footwearBoots lowerBodyCapri
    carryingShoppingTro carryingUmbrella personalFemale carryingFolder accessoryHairBand
    lowerBodyHotPants accessoryKerchief lowerBodyLongSkirt upperBodyLongSleeve lowerBodyPlaid
    lowerBodyThinStripes carryingLuggageCase upperBodyNoSleeve hairShort footwearStocking
    upperBodySuit carryingSuitcase lowerBodySuits upperBodySweater upperBodyThickStripes
"""
PETA_ATTRIBUTES = tuple(_NAMES.split())
NEVER_SHOWN = 1.0  # a threshold that no probability passes
UNMEASURED_THRESHOLD = 0.9

_PARTS = {"upperBody": "top", "lowerBody": "bottoms", "hair": "hair", "footwear": "shoes"}
_COLOURS = (
    "black",
    "blue",
    "brown",
    "green",
    "grey",
    "orange",
    "pink",
    "purple",
    "red",
    "white",
    "yellow",
)
_CLOTHES_COLOURS = tuple(f"body{colour}" for colour in _COLOURS)
_PHRASES = {
    "personalLess15": "under 15",
    "personalLess30": "aged 15-30",
    "personalLess45": "aged 30-45",
    "personalLess60": "aged 45-60",
    "personalLarger60": "over 60",
    "carryingShoppingTro": "shopping trolley",
    "hairLong": "long hair",
    "hairShort": "short hair",
    "upperBodyTshirt": "t-shirt",
    "upperBodyVNeck": "v-neck",
    "upperBodyFormal": "formal top",
    "lowerBodyFormal": "formal bottoms",
    "lowerBodySuits": "suit trousers",
    "lowerBodyPlaid": "plaid bottoms",
    "lowerBodyThinStripes": "striped bottoms",
    "upperBodyCasual": "casual top",
    "lowerBodyCasual": "casual bottoms",
    "upperBodyOther": "other top",
    "carryingOther": "other luggage",
    "carryingNothing": "no luggage",
    "accessoryNothing": "no accessory",
    "footwearSneaker": "sneakers",
}
_EXCLUSIVE = (
    ("personalL",),
    ("personalMale", "personalFemale"),
    ("hairLong", "hairShort", "hairBald"),
)
_UNINFORMATIVE = ("Nothing", "Other", "Casual", "footwearShoes")


@cache
def phrase(attribute: str) -> str:
    """How a person would say it: "upperBodyRed" is "red top"."""
    part, rest = re.split(r"(?<!upper)(?<!lower)(?=[A-Z])", attribute, maxsplit=1)
    words = re.sub(r"(?<=.)(?=[A-Z])", " ", rest).lower()
    return _PHRASES.get(attribute) or (f"{words} {_PARTS[part]}" if words in _COLOURS else words)


def listed(text: str) -> list[str]:
    """The phrases of a comma-separated list."""
    return [words for words in text.split(",") if words.strip()]


def attribute_named(text: str) -> str:
    """The attribute for a phrase, or for PETA's own name."""
    names = {words.lower(): name for name in PETA_ATTRIBUTES for words in (name, phrase(name))}
    words = " ".join(text.lower().replace("gray", "grey").split())
    if words not in names:
        nearest = difflib.get_close_matches(words[:50], list(map(phrase, PETA_ATTRIBUTES)), 3, 0)
        raise InputError(f"unknown attribute {text!r}; the nearest are: {', '.join(nearest)}")
    return names[words]


def is_colour(attribute: str) -> bool:
    """Whether it is the colour of a top or of bottoms."""
    return attribute.lower().endswith(_CLOTHES_COLOURS)


def shown_attributes(
    names: Sequence[str], probabilities: Iterable[float], thresholds: Sequence[float] = ()
) -> tuple[str, ...]:
    """The attributes that are sure enough to say of a person, the surest first.

    Each must pass the threshold that was measured for it. A model that has none measured is
    trusted on the colours of clothes alone. One age group, one sex and one hair length are kept.
    """
    thresholds = thresholds or [
        UNMEASURED_THRESHOLD if is_colour(name) else NEVER_SHOWN for name in names
    ]
    passed = [
        (probability, name)
        for name, probability, threshold in zip(names, probabilities, thresholds, strict=False)
        if probability > threshold
    ]
    kept: dict[object, str] = {}
    for _, name in sorted(passed, key=lambda pair: -pair[0]):
        kept.setdefault(next((kind for kind in _EXCLUSIVE if name.startswith(kind)), name), name)
    return tuple(kept.values())


def in_words(attributes: Iterable[str]) -> list[str]:
    """Phrases for the attributes that help to tell people apart, clothes' colours first."""
    phrases = [phrase(name) for name in attributes if not name.endswith(_UNINFORMATIVE)]
    return sorted(
        phrases, key=lambda words: (not words.endswith(" top"), not words.endswith(" bottoms"))
    )

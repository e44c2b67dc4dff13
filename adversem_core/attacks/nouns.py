"""A lexicon of common nouns for people and things, grouped by topic."""

_FIELDS = {
    # field: (people, things)
    "cinema": ("actor actress director filmmaker screenwriter producer", "film movie documentary"),
    "television": ("presenter broadcaster host", "series sitcom show episode channel miniseries"),
    "music": (
        "singer songwriter singer-songwriter musician rapper composer guitarist drummer pianist",
        "album song band opera soundtrack symphony",
    ),
    "literature": ("writer author novelist poet playwright", "novel book poem novella memoir"),
    "sport": (
        "footballer player athlete wrestler boxer coach pitcher cyclist swimmer racer",
        "team club league tournament stadium championship",
    ),
    "politics": (
        "politician president senator governor statesman diplomat activist minister",
        "party parliament government treaty election",
    ),
    "history": ("king queen emperor monarch prince historian soldier", "war battle empire dynasty"),
    "science": (
        "scientist physicist chemist biologist mathematician astronomer engineer inventor",
        "element planet star moon compound gas metal",
    ),
    "medicine": ("physician doctor nurse surgeon", "disease drug vaccine virus disorder hospital"),
    "business": (
        "businessman businesswoman entrepreneur executive",
        "company firm corporation bank",
    ),
    "art": ("painter artist sculptor photographer architect", "painting sculpture museum"),
    "journalism": ("journalist reporter editor", "newspaper magazine"),
    "education": ("teacher professor philosopher", "university school college"),
    "entertainment": ("comedian model dancer", "game festival comic"),
    "nature": ("", "bird mammal animal plant fish insect tree"),
    "geography": (
        "explorer",
        "city town village country island river lake mountain region province county capital port "
        "desert ocean sea continent peninsula district municipality",
    ),
}
_ALSO_ABOUT = {
    "the economy": "tax economy budget debt revenue job unemployment wage price trade inflation",
    "public health": "covid covid-19 coronavirus pandemic mask health patient infection cancer",
    "crime": "police crime murder prison court arrest",
    "the environment": "climate emission energy oil pollution forest",
}

PERSON_NOUNS = frozenset(noun for people, _ in _FIELDS.values() for noun in people.split()) | {
    "person",
    "man",
    "woman",
    "citizen",
    "lawyer",
    "leader",
}
THING_NOUNS = frozenset(noun for _, things in _FIELDS.values() for noun in things.split()) - {
    "star"
}
PLACE_NOUNS = frozenset(_FIELDS["geography"][1].split()) | {"state"}
FIELD_OF = {noun: field for field, nouns in _FIELDS.items() for noun in " ".join(nouns).split()} | {
    noun: field for field, nouns in _ALSO_ABOUT.items() for noun in nouns.split()
}

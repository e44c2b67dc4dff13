"""A gazetteer of countries, their adjectives and continents, to pick a place that is elsewhere."""

import re
from dataclasses import dataclass

_BY_CONTINENT = {
    "Europe/European": (
        "Austria/Austrian Belgium/Belgian Britain/British Bulgaria/Bulgarian Croatia/Croatian "
        "Denmark/Danish England/English Finland/Finnish France/French Germany/German Greece/Greek "
        "Hungary/Hungarian Iceland/Icelandic Ireland/Irish Italy/Italian Netherlands/Dutch "
        "Norway/Norwegian Poland/Polish Portugal/Portuguese Romania/Romanian Russia/Russian "
        "Scotland/Scottish Serbia/Serbian Spain/Spanish Sweden/Swedish Switzerland/Swiss "
        "Ukraine/Ukrainian United_Kingdom/British Wales/Welsh"
    ),
    "Asia/Asian": (
        "Afghanistan/Afghan Bangladesh/Bangladeshi China/Chinese India/Indian Indonesia/Indonesian "
        "Iran/Iranian Iraq/Iraqi Israel/Israeli Japan/Japanese Korea/Korean Malaysia/Malaysian "
        "Mongolia/Mongolian Nepal/Nepalese Pakistan/Pakistani Philippines/Filipino "
        "South_Korea/South_Korean Sri_Lanka/Sri_Lankan Syria/Syrian Taiwan/Taiwanese Thailand/Thai "
        "Turkey/Turkish Vietnam/Vietnamese"
    ),
    "Africa/African": (
        "Algeria/Algerian Egypt/Egyptian Ethiopia/Ethiopian Ghana/Ghanaian Kenya/Kenyan "
        "Morocco/Moroccan Nigeria/Nigerian Senegal/Senegalese Somalia/Somali "
        "South_Africa/South_African Tanzania/Tanzanian Uganda/Ugandan Zimbabwe/Zimbabwean"
    ),
    "North_America/North_American": (
        "Canada/Canadian Cuba/Cuban Jamaica/Jamaican Mexico/Mexican United_States/American"
    ),
    "South_America/South_American": (
        "Argentina/Argentine Bolivia/Bolivian Brazil/Brazilian Chile/Chilean Colombia/Colombian "
        "Peru/Peruvian Uruguay/Uruguayan Venezuela/Venezuelan"
    ),
    "Oceania/Oceanian": "Australia/Australian Fiji/Fijian",
}


@dataclass(frozen=True, slots=True)
class Region:
    """A country or a continent."""

    name: str
    adjective: str
    continent: str


def _read_region(entry: str, continent: str) -> Region:
    name, adjective = entry.replace("_", " ").split("/")
    return Region(name, adjective, continent.partition("/")[0].replace("_", " "))


CONTINENTS = tuple(_read_region(continent, continent) for continent in _BY_CONTINENT)
COUNTRIES = tuple(
    _read_region(e, c) for c, entries in _BY_CONTINENT.items() for e in entries.split()
)
COUNTRY_BY_NAME = {country.name: country for country in COUNTRIES}
COUNTRY_BY_ADJECTIVE = {country.adjective: country for country in reversed(COUNTRIES)}

_CONTINENT_OF = {
    spelling: region.continent
    for region in (*COUNTRIES, *CONTINENTS)
    for spelling in (region.name, region.adjective)
}
_ANY_REGION = re.compile(rf"\b({'|'.join(sorted(_CONTINENT_OF, key=len, reverse=True))})\b")


def find_continents(text: str) -> set[str]:
    """Return the continents of the places and nationalities that *text* mentions.

    >>> sorted(find_continents("a Scottish painter born in Kenya"))
    ['Africa', 'Europe']
    """
    return {_CONTINENT_OF[spelling] for spelling in _ANY_REGION.findall(text)}

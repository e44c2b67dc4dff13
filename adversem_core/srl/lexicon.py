"""What the role labeller knows of words, beyond what the embedded parser does."""

from adversem_core.amr.english import to_word_set
from adversem_core.amr.parser import lexicon as parser


def _index_roles(**members: str) -> dict[str, str]:
    return {word: role.replace("_", "-") for role, text in members.items() for word in text.split()}


# Verbs whose subject is ARG1, and what is said of it ARG2.
LINKING = to_word_set(
    "be become remain seem appear stay consist belong depend range date cost last"
)
# Verbs of which the same holds when an adjective follows.
BECOMING = to_word_set("get turn prove grow go")
UNACCUSATIVE = parser.UNACCUSATIVE | to_word_set(
    "expire explode improve spread shrink melt freeze flow crash suffer vary differ result"
)
# Verbs whose subject is the whole, ARG2, and whose object is the part.
CONTAINING = to_word_set("include comprise involve")
# Verbs whose object is ARG2, and whose clause is ARG1.
TELLING = to_word_set("ask tell promise answer teach remind inform assure notify warn")
# Verbs whose object is ARG1, and what it is to do ARG2.
URGING = to_word_set(
    "advise allow convince encourage force invite lead order persuade require urge use"
)
MOVING = to_word_set("go come move return travel fly walk run rise fall increase drop")

ADVERB_ROLES = (
    dict.fromkeys(parser.TIME_WORDS | parser.FREQUENCY_WORDS, "ARGM-TMP")
    | dict.fromkeys(parser.PLACE_WORDS, "ARGM-LOC")
    | dict.fromkeys(parser.DIRECTION_WORDS, "ARGM-DIR")
    | _index_roles(
        ARGM_TMP="again still before currently immediately suddenly briefly initially originally "
        "previously formerly eventually subsequently earlier first long longer when twice daily "
        "annually frequently occasionally meanwhile afterwards shortly early late since",
        ARGM_LOC="where abroad above below elsewhere worldwide nearby overseas inside outside",
        ARGM_DIR="out around forward ahead home in off",
        ARGM_NEG="not n't never nt",
        ARGM_CAU="why",
        ARGM_DIS="also however so though anyway please too well besides furthermore moreover",
        ARGM_EXT="highly much greatly heavily more less most completely fully totally slightly",
        ARGM_MNR="how hard fast best better together alone",
        ARGM_ADV="just only even really actually probably maybe perhaps possibly certainly "
        "definitely clearly apparently obviously hopefully unfortunately personally simply "
        "basically generally mostly mainly primarily solely exclusively reportedly allegedly "
        "therefore thus otherwise instead rather almost likely",
    )
)
CLAUSE_ROLES = _index_roles(
    ARGM_TMP="when while after before until till once whenever as",
    ARGM_CAU="because since cause",
    ARGM_PRP="to so",
    ARGM_LOC="where",
)
PREPOSITION_ROLES = _index_roles(
    ARGM_TMP="after before during since until till upon",
    ARGM_LOC="in at on near under behind above below over around among between outside inside "
    "across throughout within",
    ARGM_MNR="by through via without like with",
    ARGM_CAU="because due",
    ARGM_DIR="toward towards along down up out off",
    ARGM_ADV="despite according unlike besides instead except regarding including given based",
    ARGM_PRP="for",
)
# Verbs for which a phrase with this preposition is a numbered argument.
GOVERNED = {
    "in": to_word_set(
        "believe result participate specialize engage invest involve include put place "
        "locate situate interest star stay"
    ),
    "on": to_word_set(
        "depend rely focus base work comment concentrate put place insist agree spend"
    ),
    "to": to_word_set("look listen refer respond reply contribute object amount agree relate"),
    "at": to_word_set("look aim stare laugh arrive locate"),
    "for": to_word_set(
        "look ask wait pay call search apply thank vote use know nominate blame work"
    ),
    "with": to_word_set(
        "deal agree meet talk speak work compare associate provide replace fill charge "
        "help share connect combine collaborate cooperate check disagree"
    ),
}
TIME_NOUNS = parser.TIME_WORDS | to_word_set(
    "second minute hour weekend afternoon decade century season period era past future spring "
    "summer autumn winter date age january february march april may june july august september "
    "october november december monday tuesday wednesday thursday friday saturday sunday"
)
# In "She left after winning", it is she who won.
CONTROLLED_AFTER = to_word_set("after before by without while since upon despite")

"""The embedded parser's knowledge of words: PropBank senses, roles and AMR's own concepts."""

from adversem_core.amr.english import to_word_set
from adversem_core.amr.graphs import strip_sense


def _index_by_lemma(frames: str) -> dict[str, str]:
    return {strip_sense(frame): frame for frame in frames.split()}


def _read_pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


# The usual sense of verbs whose usual sense is not -01.
VERB_FRAMES = _index_by_lemma(
    "appear-01 base-02 bear-02 burn-01 care-01 cause-01 charge-05 cry-02 direct-01 do-02 "
    "establish-01 fill-01 get-01 go-02 have-03 hold-01 keep-01 land-01 lead-02 leave-11 lose-02 "
    "make-01 meet-03 order-01 pass-03 remain-01 run-02 seem-01 set-02 spend-02 treat-01 "
    "suppose-01 turn-01 return-01 bore-02 cover-02 sound-01 take-01 vote-01 reach-01 "
    "give-up-07 go-on-15 find-out-03 look-up-05 pick-up-04 set-up-03 come-out-09 grow-up-04 "
    "take-over-12 carry-out-03 break-up-08 wake-up-02 sit-down-02 put-out-09 come-back-01"
)
# Verbs whose subject, when they have no object, is the thing affected.
UNACCUSATIVE = to_word_set(
    "appear arise arrive become begin belong break burn change close collapse come consist "
    "continue decline decrease depend die disappear drop emerge end exist fall grow happen "
    "increase last lie matter move occur open originate premiere remain rise seem sink sit stand "
    "start stay stop"
)
# Verbs whose object is the hearer when a clause follows, and who then does what the clause says.
TELLING = to_word_set("ask tell order beg advise warn promise answer")

ADJECTIVE_FRAMES = _index_by_lemma(
    "active-01 alive-01 bad-07 beautiful-02 black-04 bright-02 capable-01 clean-04 clear-06 "
    "close-10 cold-01 complete-02 correct-02 dark-02 deep-02 dry-08 easy-05 empty-02 equal-01 "
    "exact-01 fair-01 fast-02 fine-04 free-04 full-09 good-02 green-02 guilty-01 happy-01 hard-02 "
    "high-02 hot-05 ill-01 important-01 innocent-01 legal-02 light-06 likely-01 long-03 low-04 "
    "natural-03 near-02 new-01 nice-01 normal-02 popular-02 possible-01 present-02 quick-02 "
    "ready-02 real-04 red-02 right-06 sad-02 safe-01 same-01 serious-02 short-07 simple-02 "
    "slow-05 strong-02 sure-02 sweet-04 true-01 weak-02 white-03 wide-02 wrong-02"
) | _read_pairs(
    "able=possible-01 afraid=fear-01 angry=anger-01 busy=busy-01 dead=die-01 different=differ-02 "
    "famous=fame-01 necessary=need-01 proud=pride-01 responsible=responsible-01 "
    "similar=resemble-01 successful=succeed-01 thirsty=thirst-01 useful=useful-05"
)
NOUN_FRAMES = _read_pairs(
    "answer=answer-01 arrival=arrive-01 attack=attack-01 birth=bear-02 death=die-01 "
    "decision=decide-01 discovery=discover-01 election=elect-01 explanation=explain-01 "
    "increase=increase-01 invasion=invade-01 journey=journey-01 laughter=laugh-01 love=love-01 "
    "marriage=marry-01 question=question-01 reply=reply-01 thought=think-01 visit=visit-01 "
    "work=work-01 people=person"
)

MODALS = _read_pairs(
    "can=possible-01 could=possible-01 may=possible-01 might=possible-01 "
    "must=obligate-01 should=recommend-01 ought=recommend-01"
)
# "Cannot" denies the possibility; "may not" and "must not" deny what follows.
MODALS_UNDER_NEGATION = to_word_set("can could")
MODAL_ADVERBS = _read_pairs("perhaps=possible-01 maybe=possible-01 possibly=possible-01")

PRONOUNS = _read_pairs(
    "me=i my=i mine=i myself=i your=you yours=you yourself=you him=he his=he himself=he her=she "
    "hers=she herself=she its=it itself=it us=we our=we ours=we ourselves=we them=they their=they "
    "theirs=they themselves=they these=this those=that"
)
PERSONAL_PRONOUNS = to_word_set("i you he she it we they")

ENTITY_CONCEPTS = _read_pairs(
    "PERSON=person ORG=organization GPE=city LOC=location FAC=facility NORP=ethnic-group "
    "WORK_OF_ART=work-of-art EVENT=event PRODUCT=product LANGUAGE=language LAW=law"
)
UNITS = {
    "temporal-quantity": to_word_set("second minute hour day week month year decade century"),
    "distance-quantity": to_word_set("mile kilometre kilometer km metre meter foot inch yard"),
    "mass-quantity": to_word_set("gram kilogram kg tonne ton ounce"),
    "monetary-quantity": to_word_set("dollar euro pound rupee naira shilling yen"),
}
CURRENCY_SIGNS = _read_pairs("$=dollar €=euro £=pound")
BOUNDS = {
    "more than": "more-than",
    "over": "more-than",
    "fewer than": "less-than",
    "less than": "less-than",
    "under": "less-than",
    "at least": "at-least",
    "at most": "at-most",
    "up to": "up-to",
    "about": "about",
    "around": "about",
    "approximately": "approximately",
    "nearly": "nearly",
    "almost": "almost",
}

TIME_WORDS = to_word_set(
    "ago already always day evening ever finally later moment month morning night now once "
    "recently soon then time today tomorrow tonight week year yesterday yet"
)
FREQUENCY_WORDS = to_word_set("often sometimes rarely seldom usually")
DEGREE_WORDS = to_word_set(
    "very so too quite rather more most less least extremely almost entirely"
)
PLACE_WORDS = to_word_set("here there everywhere anywhere somewhere")
DIRECTION_WORDS = to_word_set("away back down up")
QUANTITY_WORDS = to_word_set("some many much few several any enough")

PREPOSITION_ROLES = _read_pairs(
    "in=:location at=:location on=:location from=:source to=:ARG2 into=:ARG2 for=:purpose "
    "with=:accompanier about=:topic of=:poss by=:manner as=:ARG2 through=:path toward=:direction "
    "towards=:direction during=:time against=:ARG2 without=:manner like=:manner upon=:location"
)
# Prepositions that AMR keeps as concepts, with the role that they fill.
RELATIONAL_PREPOSITIONS = _read_pairs(
    "after=:time before=:time since=:time until=:time near=:location under=:location "
    "behind=:location above=:location over=:location around=:location among=:location "
    "between=:location outside=:location inside=:location across=:location"
)
CLAUSE_ROLES = _read_pairs(
    "if=:condition unless=:condition when=:time while=:time as=:time whenever=:time "
    "although=:concession though=:concession where=:location so=:purpose to=:purpose"
)

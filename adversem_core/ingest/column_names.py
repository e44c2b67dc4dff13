"""What a column's name says of its content, beyond the usual names of the roles."""

import re

_ANSWER = "answer|response|reply|output|completion|generation|prediction"
_BY_A_MODEL = (
    "pred|predicted|gen|generated|model|llm|ai|bot|chatbot|assistant|agent|system|rag|actual"
    "|candidate|gpt|chatgpt|claude|gemini|llama|mistral"
)
_NOT_THE_MODELS = (
    "reference|ref|expected|gold|golden|truth|gt|ideal|true|correct|right|target|human|user"
    "|judge|grader|eval|evaluation|evaluator|tool|retriever|retrieval|search|test"
)
_MODEL_ANSWER = re.compile(
    rf"(.* )?({_ANSWER}|pred)( (text|\d+|[a-z]|v \d+))?|result"
    rf"|({_ANSWER}|summary) ({_BY_A_MODEL})( .*)?"
    rf"|({_BY_A_MODEL}) ?({_ANSWER}|text|summary|result)s?"
)
_PERSON = (
    "human|humans|gold|golden|truth|gt|manual|expert|sme|annotations?|annotated|annotator"
    "|rater|reviewer|labell?er"
)
_VERDICT = "labels?|verdict|judge?ment"
_GROUNDED = (
    "(un|in)?(supported|faithful|grounded|consistent|factual|attributable|entailed)"
    "|hallucinat(ed|ions?)"
)
_FILLER = (
    r"is|has|contains|not|by|y|n|yes|no|\d+|[a-z]|answer|response|final|ground|true|meta|metadata"
    "|eval|evaluation|review|rating|grade|score|feedback|decision|says|correct|faithfulness"
    "|groundedness"
)
_BY_A_JUDGE = "pred|predicted|prediction|judge|llm|model|auto|automatic|gpt|nli"


def _split_words(column: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", str(column))).casefold()


def _has_word(column: str, words: str) -> bool:
    return re.search(rf"\b({words})\b", _split_words(column)) is not None


def names_model_answer(column: str) -> bool:
    """Return whether the column may hold what a model wrote, and is no reference.

    >>> [*map(names_model_answer, ["LLMResponse", "answer_gpt4", "answer_type", "gold_answer"])]
    [True, True, False, False]
    """
    is_answer = _MODEL_ANSWER.fullmatch(_split_words(column)) is not None
    return is_answer and not _has_word(column, _NOT_THE_MODELS)


def names_people(column: str) -> bool:
    """Return whether the name says that people filled the column in."""
    return _has_word(column, _PERSON)


def names_judge(column: str) -> bool:
    """Return whether the name says that a model filled the column in."""
    return _has_word(column, _BY_A_JUDGE) and not names_people(column)


def mentions_label(column: str) -> bool:
    """Return whether any word of the name is one for a label, or for those who give one."""
    return _has_word(column, f"{_PERSON}|{_VERDICT}|{_GROUNDED}")


def names_label(column: str) -> bool:
    """Return whether the whole name is that of a label, so that a yes or a 1 under it is one.

    >>> [*map(names_label, ["human", "isFaithful", "is_human", "label_checked", "faithfulness"])]
    [True, True, False, False, False]
    """
    words, known = _split_words(column), f"{_PERSON}|{_VERDICT}|{_GROUNDED}|{_FILLER}"
    is_flag = re.fullmatch(f"(is|has) ({_PERSON}|{_VERDICT}| )+", words) is not None
    is_known = all(re.fullmatch(known, word) for word in words.split())
    return is_known and mentions_label(column) and not is_flag

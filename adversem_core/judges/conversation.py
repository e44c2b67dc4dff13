"""What a chat model is asked: the messages of its judge file, or else our own prompt."""

import json
from collections.abc import Collection, Sequence

from adversem_core.hashing import content_key, source_key
from adversem_core.judges import templates
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.llm.calls import Message
from adversem_core.llm.prompting import Prompt, as_data, escaped


class Conversation:
    def __init__(self, file: JudgeFile, ours: Prompt, labels_in_data: Collection[Label]) -> None:
        self._file, self._ours = file, _in_our_manner(file) if file.quoted else ours
        #: Whether the messages are the user's own, with their placeholders and their answers.
        self.is_users = bool(file.messages) and not file.quoted
        #: The labels that our prompt offers.
        self.choices = choices_for(labels_in_data)
        contents = (message.content for message in file.messages)
        self.columns = templates.columns_in(file, contents) if self.is_users else ()
        self._opening = self._count_constant_messages()
        self._examples = self._examples_as_turns()

    @property
    def key(self) -> str:
        if self._examples:
            return content_key(self._prompt_key, self._examples, source_key(__name__))
        return self._prompt_key

    @property
    def _prompt_key(self) -> str:
        if self.is_users:
            written = self._file.model_dump(include={"messages", "context_format"})
            return content_key(written, source_key(templates.__name__))
        return content_key(self._ours.key, self.choices, source_key(__name__))

    @property
    def version(self) -> str:
        return self.key[:8] if self.is_users or self._examples else self._ours.version

    def messages(self, question: Question) -> tuple[Message, ...]:
        """Any examples come as earlier turns, between the instructions and the question."""
        filled = self._filled(question)
        if not self._examples:
            return filled
        return (*filled[: self._opening], *self._examples, *_as_turns(filled[self._opening :]))

    def _count_constant_messages(self) -> int:
        constant = set() if self.is_users else {"labels"}
        contents = [message.content for message in self._file.messages or self._ours.messages]
        return next(n for n, text in enumerate(contents) if {*templates.names_in(text)} - constant)

    def _examples_as_turns(self) -> list[Message]:
        turns = []
        for number, example in enumerate(self._file.examples, start=1):
            if missing := [name for name in self.columns if name not in example.columns]:
                raise self._file.error(
                    f"the messages read {{{missing[0]}}}, and example {number} has no value for "
                    "it. Add one under its columns."
                )
            question = Question(example.claim, example.evidence, json.dumps(example.columns))
            asked = _as_turns(self._filled(question)[self._opening :])
            begun = asked.pop().content if asked[-1].role == "assistant" else ""
            turns += [*asked, Message("assistant", begun + escaped(example.reply))]
        return turns

    def _filled(self, question: Question) -> tuple[Message, ...]:
        if self.is_users:
            form = self._file.context_format
            return tuple(
                Message(message.role, escaped(templates.filled(message.content, question, form)))
                for message in self._file.messages
            )
        return self._ours.filled(
            claim=as_data(question.claim),
            evidence="\n".join(map(as_data, question.evidence)),
            labels=listed(self.choices),
        )


def listed(choices: Sequence[Label]) -> str:
    return f"{', '.join(choices[:-1])} or {choices[-1]}"


def _in_our_manner(file: JudgeFile) -> Prompt:
    prompt = Prompt("quoted", tuple(Message(each.role, each.content) for each in file.messages))
    if prompt.placeholders != {"claim", "evidence"}:
        raise file.error(
            "quoted needs messages with {claim} and {evidence}, and no other placeholder."
        )
    return prompt


def _as_turns(messages: Sequence[Message]) -> list[Message]:
    """Few models take a system message after the first turn, so its text joins the user's."""
    if all(message.role != "system" for message in messages):
        return list(messages)
    turns: list[Message] = []
    for role, content in messages:
        if role != "assistant" and turns and turns[-1].role == "user":
            content = f"{turns.pop().content}\n\n{content}"
        turns.append(Message("user" if role == "system" else role, content))
    return turns


def choices_for(labels: Collection[Label]) -> list[Label]:
    """The data's own choices, so that the judge is offered no label that is never right."""
    if not labels:
        return [Label.SUPPORTS, Label.REFUTES, Label.NOT_ENOUGH_INFO]
    if Label.NOT_SUPPORTED in labels:
        return [Label.SUPPORTS, Label.NOT_SUPPORTED]
    return [Label.SUPPORTS, Label.REFUTES, *({Label.NOT_ENOUGH_INFO} & set(labels))]

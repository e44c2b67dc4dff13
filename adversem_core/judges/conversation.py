"""What a chat model is asked: the messages of its judge file, or else our own prompt."""

from collections.abc import Collection

from adversem_core.hashing import content_key, source_key
from adversem_core.judges import templates
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.llm.calls import Message
from adversem_core.llm.prompting import Prompt, as_data, escaped


class Conversation:
    def __init__(self, file: JudgeFile, ours: Prompt, labels_in_data: Collection[Label]) -> None:
        self._file, self._ours = file, ours
        self.is_users = bool(file.messages)
        #: The labels that our prompt offers.
        self.choices = choices_for(labels_in_data)
        contents = (message.content for message in file.messages)
        self.columns = templates.columns_in(file, contents) if self.is_users else ()

    @property
    def key(self) -> str:
        if self.is_users:
            written = self._file.model_dump(include={"messages", "context_format"})
            return content_key(written, source_key(templates.__name__))
        return content_key(self._ours.key, self.choices, source_key(__name__))

    @property
    def version(self) -> str:
        return self.key[:8] if self.is_users else self._ours.version

    def messages(self, question: Question) -> tuple[Message, ...]:
        if self.is_users:
            form = self._file.context_format
            return tuple(
                Message(message.role, escaped(templates.filled(message.content, question, form)))
                for message in self._file.messages
            )
        *others, last = self.choices
        return self._ours.filled(
            claim=as_data(question.claim),
            evidence="\n".join(map(as_data, question.evidence)),
            labels=f"{', '.join(others)} or {last}",
        )


def choices_for(labels: Collection[Label]) -> list[Label]:
    """The data's own choices, so that the judge is offered no label that is never right."""
    if not labels:
        return [Label.SUPPORTS, Label.REFUTES, Label.NOT_ENOUGH_INFO]
    if Label.NOT_SUPPORTED in labels:
        return [Label.SUPPORTS, Label.NOT_SUPPORTED]
    return [Label.SUPPORTS, Label.REFUTES, *({Label.NOT_ENOUGH_INFO} & set(labels))]

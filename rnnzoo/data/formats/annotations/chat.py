"""Chat JSON Lines, as for fine-tuning a language model: a user's text, and the reply to it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rnnzoo.data.formats.annotations.tool import Annotated, Entry, Record, Tool, field_of
from rnnzoo.data.tables.values import is_list
from rnnzoo.errors import UserError


def _recognises(head: Sequence[Record]) -> bool:
    """A record that has its own `text` is no chat: its messages are only metadata."""
    return "text" not in head[0] and any(field_of(m, "role") for m in _messages(head[0]))


def _annotated(entries: Iterable[Entry]) -> Iterator[Annotated]:
    """The last exchange is the example. Earlier ones are the prompt's few-shot examples."""
    for entry in entries:
        messages, asked = _messages(entry.record), _questions(entry)
        replies = [m for m in messages[asked[-1] :] if field_of(m, "role") == "assistant"]
        if not replies or not (answer := _content(replies[-1])):
            entry.skip("chats that do not end in the assistant's text")
            continue
        if len(asked) > 1:
            entry.skip("earlier turns of a chat")
        yield Annotated(entry, _inputs(entry), {"assistant": answer})


def _inputs(entry: Entry) -> Record:
    return {"text": _content(_messages(entry.record)[_questions(entry)[-1]])}


def _questions(entry: Entry) -> list[int]:
    """The indices of the user's messages."""
    roles = [field_of(message, "role") for message in _messages(entry.record)]
    if "user" not in roles:
        raise UserError(
            f"{entry.place}: no message has the role 'user'. Add one or remove the chat."
        )
    return [index for index, role in enumerate(roles) if role == "user"]


def _messages(record: Record) -> list[Any]:
    return list(record["messages"]) if is_list(record.get("messages")) else []


def _content(message: Any) -> Any:
    """A message's text, which may be given as a list of parts."""
    content = field_of(message, "content")
    if is_list(content):
        return "\n".join(str(text) for part in content if (text := field_of(part, "text")))
    return content


TOOL = Tool("chat", _recognises, _annotated, _inputs)

"""Slack's kinds of effect and its objects."""

from indoubt.service import Kind, ObjectType

# `channel` is as the caller spelt it, so that a test can expect what its code says; `channel_id` decides sameness.
_MESSAGE = ("channel", "channel_id", "channel_name", "ts", "thread_ts", "text", "content", "metadata")
_FILE = ("file", "filename", "title", "sha256")
_VIEW = ("view", "callback_id", "content", "user")

KINDS = (
    # People are notified at once, so deleting a message does not undo it.
    Kind("message.posted", "external", fields=_MESSAGE, identity=("channel_id", "thread_ts"), text=("text", "content")),
    Kind("message.updated", "rewritable", fields=_MESSAGE, identity=("ts",)),
    Kind("message.deleted", "rewritable", fields=_MESSAGE, identity=("ts",)),
    Kind(
        "ephemeral.posted",
        "external",
        fields=(*_MESSAGE, "user"),
        identity=("channel_id", "user"),
        text=("text", "content"),
    ),
    Kind("reaction.added", "rewritable", fields=("channel", "ts", "name"), identity=("ts", "name")),
    Kind("reaction.removed", "rewritable", fields=("channel", "ts", "name"), identity=("ts", "name")),
    Kind("message.broadcast", "external", fields=_MESSAGE, identity=("ts",)),
    Kind("message.unscheduled", "rewritable", fields=("channel", "message"), identity=("message",)),
    Kind(
        "file.shared",
        "external",
        fields=(*_MESSAGE, *_FILE),
        identity=("channel_id", "thread_ts"),
        text=("filename", "text"),
    ),
    Kind("file.uploaded", "reversible", fields=_FILE, identity=(), text=("filename",)),
    Kind("file.deleted", "rewritable", fields=_FILE, identity=("file",)),
    # Each click may open a modal, and one that is left alone comes to nothing.
    Kind("view.opened", "draft", fields=_VIEW, identity=("callback_id",)),
    Kind("view.updated", "rewritable", fields=_VIEW, identity=("view",)),
    Kind("view.published", "rewritable", fields=_VIEW, identity=("user",)),
    Kind("channel.created", "reversible", fields=("channel", "name", "private"), identity=(), text=("name",)),
    Kind(
        "channel.updated",
        "rewritable",
        fields=("channel", "name", "topic", "purpose", "archived"),
        identity=("channel",),
    ),
    Kind("member.invited", "external", fields=("channel", "user"), identity=("channel", "user")),
    Kind("member.removed", "rewritable", fields=("channel", "user"), identity=("channel", "user")),
)

# A message has no status, and `chat.update` has no version check, so there is no lifecycle and no `edits`.
TYPES = (
    ObjectType("message", id_field="ts", unknown_status=None, identity=("channel", "text")),
    ObjectType("scheduled_message", unknown_status=None, identity=("channel_id", "text")),
    ObjectType("file", unknown_status=None, identity=("name",)),
    ObjectType("view", unknown_status=None, identity=("callback_id",)),
)

"""The protocol's messages and enumerations, from the compiled schema.

A descriptor in a pool of our own suits every protobuf runtime, whereas generated code is tied to some versions.
"""

from __future__ import annotations

from importlib import resources
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

VERSION = 1

Fields = dict[str, Any]
"""A message as keyword arguments. A nested message is a dictionary too, and None leaves a field out."""


def _load() -> Any:
    compiled = resources.files("sparsed").joinpath("schema.binpb").read_bytes()
    pool: Any = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(descriptor_pb2.FileDescriptorSet.FromString(compiled).file[0].SerializeToString())
    return pool


_POOL = _load()


def _message_class(name: str) -> Any:
    factory: Any = message_factory
    make = getattr(factory, "GetMessageClass", None) or factory.MessageFactory(_POOL).GetPrototype
    return make(_POOL.FindMessageTypeByName(f"sparsed.{name}"))


Request = _message_class("Request")
Reply = _message_class("Reply")


def _words(name: str) -> dict[str, int]:
    """An enumeration by its words in lower case: STATUS_NOT_FOUND is "not_found"."""
    values = _POOL.FindEnumTypeByName(f"sparsed.{name}").values
    return {value.name.partition("_")[2].lower(): value.number for value in values}


STATUSES = _words("Status")
TYPES = _words("Type")
OPERATIONS = _words("Operation")
FORMATS = _words("Format")
KINDS = _words("Kind")
PURPOSES = _words("UploadBegin.Purpose")
CONTENTS = _words("ShipmentOpen.Content")
FORMULAS = _words("Combine.Formula")
NORMS = _words("Norm.Which")
STATES = _words("JobInfo.State")


def word_of(words: dict[str, int], number: int) -> str:
    """The word for a number, which a newer daemon may have added."""
    return next((word for word, value in words.items() if value == number), "unknown")

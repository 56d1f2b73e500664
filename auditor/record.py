"""The base class of every stored record."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable model that rejects unknown keys. Its schema is built on first use, which keeps start-up quick."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

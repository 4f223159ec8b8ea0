"""Models for libraries.py, in a module that pickle can name."""

from pydantic import BaseModel


class Address(BaseModel):
    city: str
    code: int


class User(BaseModel):
    id: int
    name: str
    tags: list[str]
    address: Address

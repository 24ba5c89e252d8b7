"""The pydantic records that textkin stores and returns."""

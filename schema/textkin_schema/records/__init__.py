"""These modules define the pydantic records that textkin stores and returns."""

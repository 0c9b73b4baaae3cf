"""The use cases. Each write is one transaction and a wake-up."""

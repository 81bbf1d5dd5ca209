"""Reads and writes the formats that many parts share: text, compression, YAML, OpenAPI and path templates."""

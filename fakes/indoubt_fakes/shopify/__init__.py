"""A fake of Shopify's Admin GraphQL API."""

from indoubt_fakes.shopify.service import Shopify

__all__ = ["Shopify"]

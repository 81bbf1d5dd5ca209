"""A marketplace: once an order is paid, the seller gets a share and the buyer a receipt."""

from shop.celery import app as celery_app

__all__ = ["celery_app"]

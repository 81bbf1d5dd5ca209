import stripe
from celery import shared_task
from celery.contrib.django.task import DjangoTask
from celery.exceptions import Reject
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from redis import Redis

from shop.models import Order

stripe.api_key = settings.STRIPE_API_KEY
redis = Redis.from_url(settings.REDIS_URL)


class KeptTask(DjangoTask):
    def retry(self, *args, **options):
        try:
            return super().retry(*args, **options)
        except Reject as refused:  # Celery would drop a task whose retry it could not publish
            raise Reject(refused.reason, requeue=True) from refused


RETRIES = {"base": KeptTask, "autoretry_for": [Exception], "default_retry_delay": 300, "max_retries": 6}


def is_paid(payment):
    return stripe.PaymentIntent.retrieve(payment).status == "succeeded"


@shared_task(**RETRIES)
def confirm(payment):
    with transaction.atomic():
        Order.objects.filter(payment=payment, state=Order.State.NEW).update(state=Order.State.PAID)
        # Also when the order was already paid: whoever marked it may have died before publishing.
        if settings.BUG == "publish_before_commit":
            fulfil.delay(payment)
        else:
            fulfil.delay_on_commit(payment)


@shared_task(**RETRIES)
def fulfil(payment):
    with redis.lock(f"fulfil:{payment}", timeout=lock_seconds(), blocking=False):
        order = Order.objects.filter(payment=payment, state=Order.State.PAID).first()
        if order:
            pay_seller(order)
            send_receipt(order)


def catch_up():
    """Cron runs this each hour, to find the payments whose webhook never came."""
    for order in Order.objects.filter(state=Order.State.NEW):
        if is_paid(order.payment):
            confirm.delay(order.payment)


def lock_seconds():
    if settings.BUG == "lock_never_expires":
        return None
    if settings.BUG == "lock_expires_early":
        return 30
    return settings.CELERY_TASK_TIME_LIMIT + 60


def pay_seller(order):
    key = None if settings.BUG == "no_key" else f"share:{order.payment}"
    stripe.Transfer.create(amount=order.cents * 9 // 10, currency="usd", destination=order.seller, idempotency_key=key)


def send_receipt(order):
    order.move_to(Order.State.MAILING)  # SMTP has no idempotency key, so a receipt is tried only once
    text = f"You paid ${order.cents / 100:.2f}."
    send_mail("Your receipt", text, None, [order.email], fail_silently=settings.BUG == "fail_silently")
    order.move_to(Order.State.DONE)

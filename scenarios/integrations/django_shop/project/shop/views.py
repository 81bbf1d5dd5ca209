import stripe
from django.conf import settings
from django.http import HttpResponse, HttpResponseBadRequest
from django.views.decorators.csrf import csrf_exempt

from shop.tasks import confirm, is_paid


@csrf_exempt
def stripe_webhook(request):
    signature = request.headers.get("Stripe-Signature", "")
    try:
        event = stripe.Webhook.construct_event(request.body, signature, settings.STRIPE_WEBHOOK_SECRET)
    except (ValueError, stripe.SignatureVerificationError):
        return HttpResponseBadRequest()
    if event.type == "payment_intent.succeeded":
        confirm(event.data.object.id)
    return HttpResponse()


def thanks(request, payment):
    """Where a buyer lands after paying, often before the webhook has come."""
    if is_paid(payment):
        confirm(payment)
    return HttpResponse("Thank you")

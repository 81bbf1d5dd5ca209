from django.urls import path

from shop import views

urlpatterns = [
    path("stripe/webhook/", views.stripe_webhook),
    path("thanks/<payment>/", views.thanks),
]

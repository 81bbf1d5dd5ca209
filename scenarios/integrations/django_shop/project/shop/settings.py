import os

BUG = None  # the name of one bug to put back

SECRET_KEY = "example"
INSTALLED_APPS = ["shop"]
ROOT_URLCONF = "shop.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "shop"}}  # libpq reads PGHOST and its kin
REDIS_URL = os.environ["SHOP_REDIS_URL"]  # no default, since the tests empty it

STRIPE_API_KEY = "sk_test_example"
STRIPE_WEBHOOK_SECRET = "whsec_example"
DEFAULT_FROM_EMAIL = "orders@shop.example"
EMAIL_TIMEOUT = 30

CELERY_BROKER_URL = REDIS_URL
CELERY_TASK_ACKS_LATE = BUG != "early_ack"
CELERY_TASK_REJECT_ON_WORKER_LOST = True
CELERY_TASK_TIME_LIMIT = 300

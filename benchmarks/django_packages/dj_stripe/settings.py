SECRET_KEY = "example"
ALLOWED_HOSTS = ["*"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "djstripe"]
ROOT_URLCONF = "urls"
STRIPE_TEST_SECRET_KEY = "sk_test_" + "a" * 24
DJSTRIPE_FOREIGN_KEY_TO_FIELD = "id"

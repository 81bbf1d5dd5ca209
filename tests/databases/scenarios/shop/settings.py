import os

SECRET_KEY = "test"
INSTALLED_APPS = ["shop"]
ROOT_URLCONF = "shop.urls"
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}
    if "PGHOST" in os.environ
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}
}
if "MARIADB_PORT" in os.environ:
    DATABASES["default"] = {
        "ENGINE": "django.db.backends.mysql",
        "NAME": "shop",
        "USER": "shop",
        "PASSWORD": os.environ["MARIADB_PASSWORD"],
        "HOST": "127.0.0.1",
        "PORT": os.environ["MARIADB_PORT"],
    }
    if os.environ["DRIVER"] == "pymysql":
        import pymysql

        pymysql.install_as_MySQLdb()
        DATABASES["default"]["OPTIONS"] = {"ssl_disabled": True}

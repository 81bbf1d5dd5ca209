from django.db import models


class Order(models.Model):
    class State(models.TextChoices):
        NEW = "new"
        PAID = "paid"
        MAILING = "mailing"  # the receipt may have gone: staff look at any order that stays here
        DONE = "done"

    payment = models.CharField(max_length=255, unique=True)
    email = models.EmailField()
    seller = models.CharField(max_length=255)
    cents = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.NEW)

    def move_to(self, state):
        self.state = state
        self.save(update_fields=["state"])

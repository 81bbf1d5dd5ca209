from payments.models import BasePayment


class Payment(BasePayment):
    def get_success_url(self) -> str:
        return "https://shop.example/done"

    def get_failure_url(self) -> str:
        return "https://shop.example/basket"

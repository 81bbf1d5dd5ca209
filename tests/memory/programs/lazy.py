import shop

KEYS = {}
shop.HANDLERS["refund"] = lambda payment: shop.refund(payment, "o1")

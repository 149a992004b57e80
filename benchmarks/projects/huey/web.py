import shop
from payments import SETUP
from tasks import pay

if SETUP == "corrected":  # Huey keeps nothing of a task that it has handed out
    for order, amount in shop.unpaid():
        pay(order, amount)
shop.serve(pay)

"""What the payment profiles that speak JSON have in common."""

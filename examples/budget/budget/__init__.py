"""A budget and approval service for agents. Amounts are in cents."""

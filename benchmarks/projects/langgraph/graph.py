"""A checkpointed graph whose one node charges a card. A second run resumes the thread."""

import sys
from pathlib import Path
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from payments import charge


class Order(TypedDict):
    id: str
    paid: bool


def pay(order):
    charge(order["id"], 2500)
    return {"paid": True}


data, order = sys.argv[1:]
with SqliteSaver.from_conn_string(str(Path(data, "graph.db"))) as saver:
    graph = StateGraph(Order).add_node(pay).add_edge(START, "pay").compile(checkpointer=saver)
    thread = {"configurable": {"thread_id": order}}
    graph.invoke(None if saver.get(thread) else {"id": order, "paid": False}, thread, durability="sync")

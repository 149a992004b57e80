"""Charges and refunds behind django-idempotency-key, in a cache that keeps 3 s: python django_host.py PORT"""

import json
import sys
import time
import uuid

from django.conf import settings
from django.core.servers.basehttp import WSGIServer, run
from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, JsonResponse
from django.urls import path

WINDOW, WORK = 3, 0.02

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    MIDDLEWARE=["idempotency_key.middleware.IdempotencyKeyMiddleware"],
    CACHES={"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "TIMEOUT": WINDOW}},
    IDEMPOTENCY_KEY={"STORAGE": {"CLASS": "idempotency_key.storage.CacheKeyStorage"}},
)
made: dict[str, list[dict]] = {"charges": [], "refunds": []}


def collection(request: HttpRequest, kind: str) -> JsonResponse:
    if request.method == "GET":
        return JsonResponse({"data": made[kind]})
    payload = json.loads(request.body)
    if payload.get("card") == "declined":
        return JsonResponse({"error": "declined"}, status=402)
    time.sleep(WORK)
    made[kind].append(row := {"id": uuid.uuid4().hex, **payload})
    return JsonResponse(row, status=201)


urlpatterns = [path("<kind>", collection)]
WSGIServer.request_queue_size = 128
run("127.0.0.1", int(sys.argv[1]), get_wsgi_application(), threading=True)

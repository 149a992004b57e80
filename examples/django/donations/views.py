from uuid import UUID

from django import forms
from django.contrib import auth
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from donations.models import Donation


class DonationForm(forms.Form):
    token = forms.UUIDField()
    amount = forms.IntegerField(min_value=1)
    currency = forms.CharField(max_length=3)


def page(css_class: str, status: int = 200) -> HttpResponse:
    return HttpResponse(f'<p class="{css_class}">Donation: {css_class}</p>', status=status)


@ensure_csrf_cookie
def signup(request: HttpRequest) -> HttpResponse:
    name, password = request.POST.get("username"), request.POST.get("password")
    if name and password and not User.objects.filter(username=name).exists():
        User.objects.create_user(name, password=password)
    return HttpResponse("<p>Sign up, then log in.</p>")


@require_POST
def login(request: HttpRequest) -> HttpResponse:
    user = auth.authenticate(username=request.POST.get("username"), password=request.POST.get("password"))
    if user is None:
        return HttpResponse(status=403)
    auth.login(request, user)
    return HttpResponse(status=204)


@require_POST
@login_required
def donate(request: HttpRequest) -> HttpResponse:
    form = DonationForm(request.POST)
    if not form.is_valid():
        return page("invalid", 400)
    data = form.cleaned_data
    donation, _ = Donation.objects.get_or_create(donor=request.user, token=data["token"], defaults=data)
    if (donation.amount, donation.currency) != (data["amount"], data["currency"]):
        return page("stale-form")
    return page(donation.state if donation.collect() else "contact-support")


@login_required
def detail(request: HttpRequest, token: UUID) -> HttpResponse:
    return page(get_object_or_404(Donation, donor=request.user, token=token).state)


urlpatterns = [
    path("accounts/signup/", signup),
    path("accounts/login/", login),
    path("donate/", donate),
    path("donations/<uuid:token>/", detail),
]

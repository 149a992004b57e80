from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    dependencies = (migrations.swappable_dependency(settings.AUTH_USER_MODEL),)
    operations = (
        migrations.CreateModel(
            name="Donation",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("donor", models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT)),
                ("token", models.UUIDField()),
                ("amount", models.PositiveIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("state", models.CharField(max_length=16, default="draft")),
                ("round", models.PositiveIntegerField(default=1)),
                ("sent_at", models.DateTimeField(null=True)),
            ],
            options={"unique_together": {("donor", "token")}},
        ),
    )

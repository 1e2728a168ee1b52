"""The page while an issuer or a database is out of reach, and once it is back."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm
from playwright.async_api import expect

from support.browser import Form, chromium_only, form_site
from support.form_project import FILE, write_project
from support.programs import free_port
from support.tokens import auth, token, web_server

pytestmark = [pytest.mark.asyncio(loop_scope="module"), chromium_only]


async def test_a_token_waits_for_its_issuer_and_outlasts_a_later_outage(page, tmp_path):
    key, port, form = ec.generate_private_key(ec.SECP256R1()), free_port(), Form(page)
    published = {"keys": [ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "a"}]}
    settings = auth(f"jwks_url: 'http://127.0.0.1:{port}/'")
    file = write_project(tmp_path, FILE.replace("name: trips", settings))
    with form_site(file, "tool:bill") as site:
        await page.goto(site.url("/"))
        await page.get_by_label("Bearer token").fill(token(key, "ES256", "a", tenant="acme"))
        await page.keyboard.press("Enter")
        await expect(page.locator("#alert")).to_contain_text("Not available")
        with web_server(port, lambda _: json.dumps(published).encode()):
            await expect(form.field("account")).to_be_visible()
        await expect(page.locator("#alert")).to_be_empty()
        await form.pick("account", "ou", "ours")
        await expect(form.parts).to_have_text("Billed ours")


async def test_explain_names_a_database_outage_and_then_its_statements(page, postgres, write):
    name = postgres.create("CREATE TABLE towns (name text); INSERT INTO towns VALUES ('Zwolle')")
    file = write(f"""
        databases: {{d: "{postgres.url(name)}"}}
        sources: {{town: {{table: towns, match: prefix}}}}
        prompts: {{visit: {{arguments: {{town: town}}, template: "To {{{{ town }}}}"}}}}
    """)
    form, explanation = Form(page), page.locator("details pre")
    with form_site(file) as site:
        await page.goto(site.url("/"))
        await form.type("town", "z", shows="1 of 1")
        await expect(explanation).to_contain_text("SELECT")
        with postgres.out_of_reach():
            await form.field("town").fill("zw")
            await expect(form.status).to_contain_text("Not available")
            await expect(explanation).to_contain_text("Typed: 'zw'")
            await expect(explanation).not_to_contain_text("Answer:")
        await form.type("town", "zwo", shows="1 of 1")
        await expect(explanation).to_contain_text("Typed: 'zwo'")
        await expect(explanation).to_contain_text("Answer: 1 of 1")

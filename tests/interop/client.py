"""python client.py URL, or python client.py COMMAND...: prints what the 1.x client got."""

import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def main(target, *arguments):
    if target.startswith("http"):
        transport = streamable_http_client(target)
    else:
        transport = stdio_client(StdioServerParameters(command=target, args=list(arguments)))
    async with transport as streams, ClientSession(*streams[:2]) as client:
        await client.initialize()
        trip = types.PromptReference(type="ref/prompt", name="trip")
        city = types.ResourceTemplateReference(
            type="ref/resource", uri="geo://cities/{country}/{city}"
        )
        countries = await client.complete(trip, {"name": "country", "value": "bra"})
        cities = await client.complete(city, {"name": "city", "value": "sa"}, {"country": "brazil"})
        prompt = await client.get_prompt("trip", {"country": "brazil", "city": "sao paulo"})
        resource = await client.read_resource("geo://cities/BR/S%C3%A3o%20Paulo")
    got = {
        "countries": countries.completion.model_dump(),
        "titles": countries.meta["typeahead/rich-values"]["items"],
        "cities": cities.completion.values,
        "texts": [prompt.messages[0].content.text, resource.contents[0].text],
    }
    print(json.dumps(got))


asyncio.run(main(*sys.argv[1:]))

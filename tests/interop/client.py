"""python client.py all|tools URL|COMMAND...: prints what the 1.x client got."""

import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def pick_the_last(_, params):
    last = params.requestedSchema["properties"]["stop"]["oneOf"][-1]
    return types.ElicitResult(action="accept", content={"stop": last["const"]})


async def main(part, target, *arguments):
    if target.startswith("http"):
        transport = streamable_http_client(target)
    else:
        transport = stdio_client(StdioServerParameters(command=target, args=list(arguments)))
    async with (
        transport as streams,
        ClientSession(*streams[:2], elicitation_callback=pick_the_last) as client,
    ):
        await client.initialize()
        if part == "tools":
            results = [await client.call_tool("visit", {"stop": s}) for s in ("lyon", "paris", 99)]
            print(json.dumps(["refused" if r.isError else r.content[0].text for r in results]))
            return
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
